import { Writable } from 'node:stream';
import { Exec, type KubeConfig, type V1Status } from '@kubernetes/client-node';
import { Refusal } from '../../core/base/errors.ts';
import { formatDuration } from '../../core/base/time.ts';
import { describeRef } from '../../core/kinds/objects.ts';
import type { PodCommand } from '../../ports/cluster-writer.ts';

/** Limit: How much of a command's output is read. The rest is dropped. */
const MAX_OUTPUT_BYTES = 16 * 1024;

interface Socket {
  on(event: 'close', listener: () => void): void;
  terminate(): void;
}

type Exit = { exitCode: number; output: string };

function exitOf({ status, details, message = '' }: V1Status, output: string): Exit {
  if (status === 'Success') return { exitCode: 0, output };
  const code = details?.causes?.find(({ reason }) => reason === 'ExitCode')?.message;
  if (code !== undefined) return { exitCode: Number(code), output };
  // As for a program that is not there. Any other failure leaves it open whether the command ran.
  throw /failed to start exec|OCI runtime exec failed/.test(message)
    ? new Refusal(`the command could not be started: ${message}`)
    : new Error(message);
}

/** The socket reports an event, which is not an Error. */
function connectionError(event: unknown, pod: PodCommand['pod']): Error {
  const { message = '' } = event as { message?: string };
  const code = /Unexpected server response: (4\d\d)/.exec(message)?.[1];
  if (code === undefined) return new Error(message);
  const why = code === '403' ? 'it needs the rights to get and create pods/exec' : `HTTP ${code}`;
  return new Refusal(`Kubernetes refused to run a command in ${describeRef(pod)}: ${why}`);
}

/** Kubernetes cannot stop a command, so at the time limit Pullcord only stops waiting for it. */
export async function exec(
  kubeconfig: KubeConfig,
  { pod, container, argv, timeout }: PodCommand,
): Promise<Exit> {
  const chunks: Buffer[] = [];
  let size = 0;
  const sink = (): Writable =>
    new Writable({
      write(chunk: Buffer, _encoding, done) {
        if (size < MAX_OUTPUT_BYTES) chunks.push(chunk);
        size += chunk.length;
        done();
      },
    });

  let timer: NodeJS.Timeout | undefined;
  let connecting: Promise<Socket> | undefined;
  const status = await new Promise<V1Status>((resolve, reject) => {
    const fail = (why: string) => () => reject(new Error(why));
    timer = setTimeout(fail(`it had not ended after ${formatDuration(timeout)}`), timeout);
    const where = [pod.namespace, pod.name, container] as const;
    connecting = new Exec(kubeconfig).exec(...where, argv, sink(), sink(), null, false, resolve);
    connecting.then(
      (socket) => socket.on('close', fail('the connection was lost before it ended')),
      (event: unknown) => reject(connectionError(event, pod)),
    );
  }).finally(() => {
    clearTimeout(timer);
    connecting?.then((socket) => socket.terminate()).catch(() => undefined);
  });
  return exitOf(status, Buffer.concat(chunks).toString('utf8'));
}
