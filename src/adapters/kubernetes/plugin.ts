import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { z } from 'zod';
import { digest } from '../../core/base/json.ts';
import { formatDuration, MINUTE } from '../../core/base/time.ts';
import { parseJson } from '../system/http/read-answer.ts';

// Long enough for a person to sign in. Every request waits on the one run, so it must end.
/** Limit: How long a kubeconfig's credential plugin may run. It is then killed, and the request fails. */
const TIME_LIMIT = 2 * MINUTE;

/** A kubeconfig's `exec`: a program that prints credentials. */
export const Plugin = z.object({
  command: z.string().min(1),
  args: z.array(z.coerce.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.coerce.string() })).nullish(),
  apiVersion: z.string().nullish(),
  installHint: z.string().nullish(),
  provideClusterInfo: z.boolean().nullish(),
});
export type Plugin = z.infer<typeof Plugin>;

const Printed = z.object({
  status: z
    .object({
      token: z.string().nullish(),
      clientCertificateData: z.string().nullish(),
      clientKeyData: z.string().nullish(),
      expirationTimestamp: z.string().nullish(),
    })
    .refine(({ token, clientKeyData }) => Boolean(token || clientKeyData)),
});
type Credential = z.infer<typeof Printed>['status'];

async function run(plugin: Plugin, cluster: object | undefined): Promise<Credential> {
  const { command, args, env, apiVersion, installHint } = plugin;
  const name = `the credential plugin ${command}`;
  const spec = { interactive: false, cluster };
  const running = promisify(execFile)(command, args ?? [], {
    env: {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
    },
    timeout: TIME_LIMIT,
    killSignal: 'SIGKILL',
  });
  running.child.stdin?.end();
  // Neither the arguments nor what it printed are quoted, since either may hold a secret.
  const { stdout } = await running.catch((error: unknown) => {
    const { code, killed, stderr } = error as { code: unknown; killed?: boolean; stderr: string };
    if (code === 'ENOENT') throw new Error(`${name} is not installed. ${installHint ?? ''}`.trim());
    const what = killed ? `had not ended after ${formatDuration(TIME_LIMIT)}` : 'failed';
    throw new Error(`${name} ${what}: ${stderr.trim().slice(-1000) || String(code)}`);
  });
  const printed = Printed.safeParse(parseJson(stdout)).data;
  if (!printed) throw new Error(`${name} printed no ExecCredential with a token or a key`);
  return printed.status;
}

/** For the whole process, since the reader, the watcher and the lease each load the kubeconfig. */
const runs = new Map<string, { credential: Promise<Credential>; expiresAt: number }>();

/**
 * All who ask share one run, whose result is good until it expires or is forgotten. `cluster` is
 * what a plugin that asks is told of the cluster.
 */
export async function credentialFrom(
  plugin: Plugin,
  cluster: object,
): Promise<Credential & { forget: () => void }> {
  const key = digest([plugin, cluster]);
  let shared = runs.get(key);
  if (!shared || shared.expiresAt <= Date.now()) {
    const credential = run(plugin, plugin.provideClusterInfo ? cluster : undefined);
    runs.set(key, (shared = { credential, expiresAt: Infinity }));
  }
  // A late refusal of an old credential says nothing about the new one.
  const forget = (): void => {
    if (runs.get(key) === shared) runs.delete(key);
  };
  try {
    const credential = await shared.credential;
    shared.expiresAt = Date.parse(credential.expirationTimestamp ?? '') || Infinity;
    return { ...credential, forget };
  } catch (error) {
    forget();
    throw error;
  }
}
