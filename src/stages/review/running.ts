import { MINUTE, type Time } from '../../core/base/time.ts';
import type { Running } from '../../core/config/unknown-services.ts';
import { listServices } from '../../runtime/services.ts';
import type { StageContext } from '../../runtime/stage.ts';

/** An open pull request is decided at every poll, and the cluster need not be listed as often. */
const REMEMBERED_FOR = 5 * MINUTE;

/** Only the namespaces in force are listed, and never those that a pull request asks for. */
export function runningIn({
  environment,
  store,
  sources,
  clock,
}: StageContext): () => Promise<Running> {
  let last: { at: Time; running: Promise<Running> } | undefined;
  async function read(): Promise<Running> {
    const { services, unlisted } = await listServices(store.latest, Promise.resolve(sources));
    const workloads = services.map(({ workload }) => workload);
    return new Map(unlisted === undefined ? [[environment, workloads]] : []);
  }
  return () => {
    // A cluster that is down must not hold up a change of rules. The check then says what it could not see.
    if (!last || clock.now() >= last.at + REMEMBERED_FOR)
      last = { at: clock.now(), running: read().catch(() => new Map()) };
    return last.running;
  };
}
