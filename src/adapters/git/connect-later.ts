import { digest } from '../../core/base/json.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Board, Forge } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Log } from '../../ports/log.ts';
import type { Repository } from '../../ports/repository.ts';
import { unlessDown } from '../../store/branch/branch.ts';
import { memo } from '../../store/git/cache.ts';
import { openClone } from './clone.ts';

interface Connected {
  repository: Repository;
  forge: Forge & Board;
}

/** Has every method that a port may have, and each waits for the real port. */
function lazyPort<Port extends object>(open: () => Promise<Port>): Port {
  return new Proxy({} as Port, {
    has: () => true,
    get:
      (_port, name) =>
      async (...args: unknown[]) =>
        (Reflect.get(await open(), name) as (...args: unknown[]) => unknown)(...args),
  });
}

/**
 * Signing in to a hosted forge and finding the default branch both need it to be up. While it is down, the
 * clone in `gitdir` is read as it is, and everything else tries to connect first.
 */
export async function connectNowOrLater(
  connect: (branch?: string) => Promise<Connected>,
  { title, url, gitdir }: { title: string; url: string; gitdir: string },
  { state, clock, log }: { state: LocalState; clock: Clock; log: Log },
): Promise<Connected> {
  const name = `default-branch-${digest(url)}`;
  const saved = await state.load(name);
  const known = typeof saved === 'string' ? saved : undefined;

  const once = memo<Connected>(1);
  const first = once('', connect);
  const now = await (known === undefined ? first : unlessDown(first, clock));
  const branch = now ? now.repository.main.replace('refs/heads/', '') : (known ?? '');
  // A full disk must not keep Pullcord from starting, which is what empties the spool.
  if (branch !== known) await state.save(name, branch).catch(() => undefined);
  if (now) return now;

  log.warn({}, `${title} does not answer, so work goes on from the clone`);
  const token = (): Promise<string> => Promise.reject(new Error(`${title} does not answer.`));
  let readable = await openClone(gitdir, { url, branch, token }, log);
  async function connected(): Promise<Connected> {
    const ports = await once('', () => connect(branch));
    readable = ports.repository;
    return ports;
  }
  const git = lazyPort(async () => (await connected()).repository);
  return {
    forge: lazyPort(async () => (await connected()).forge),
    repository: {
      main: readable.main,
      readBlob: (...args) => readable.readBlob(...args),
      readTree: (oid) => readable.readTree(oid),
      readCommit: (oid) => readable.readCommit(oid),
      writeBlob: (text) => git.writeBlob(text),
      writeTree: (entries) => git.writeTree(entries),
      writeCommit: (commit) => git.writeCommit(commit),
      fetch: (ref) => git.fetch(ref),
      push: (...update) => git.push(...update),
    },
  };
}
