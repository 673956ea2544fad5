import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { mutex } from '../../core/base/mutex.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Log } from '../../ports/log.ts';
import type { Repository } from '../../ports/repository.ts';
import { fetchPack, tipOf } from './fetch-pack.ts';
import { requireSha1 } from './format.ts';
import { openObjects } from './objects.ts';
import { blameClone, Damage, noticingDamage, replacingDamaged } from './reclone.ts';
import { readRef, writeRef } from './refs.ts';
import { backgroundRepack } from './repack.ts';
import { errorFor, sendPack } from './send-pack.ts';
import { connect, type Connection, type Server } from './smart-http.ts';
import { initBare } from './without-git.ts';

interface Remote extends Server {
  /** The default branch's name. */
  branch: string;
}

/** A branch that was looked at this recently is pushed to without another look. */
const FRESH = 5 * SECOND;

const LAST_FETCHED = 'refs/heads/pullcord-last-fetched';

function unlessDamage(error: unknown): undefined {
  if (error instanceof Damage) throw error;
}

/**
 * A bare clone in `gitdir` of a repository that is served over HTTP. It holds nothing that the forge
 * lacks, so one that is damaged is simply made again. Opening it asks the forge for nothing.
 */
export function openClone(gitdir: string, remote: Remote, log?: Log): Promise<Repository> {
  const [connection, repack] = [connect(remote), backgroundRepack(gitdir, log)];
  const unsent = new Set<string>();
  return replacingDamaged(gitdir, (at) => openFolder(at, remote, connection, unsent, repack), log);
}

/** `unsent` holds the commits built here that the forge may lack. Every other one came from it. */
async function openFolder(
  gitdir: string,
  remote: Remote,
  connection: Connection,
  unsent: Set<string>,
  repack: () => void,
): Promise<Repository> {
  if (!existsSync(join(gitdir, 'config'))) await initBare(gitdir, remote.branch);
  const objects = noticingDamage(openObjects(gitdir, { isCopy: true }));
  const exclusive = mutex();

  const main = `refs/heads/${remote.branch}`;
  let seen: { tip: string | undefined; at: number } | undefined;
  let isFormatChecked = false;

  async function askTip(ref: string): Promise<string | undefined> {
    // A server with another hash would only hang up, so an empty clone asks first.
    if (!isFormatChecked && (await savedTips()).length === 0)
      requireSha1(remote.url, await connection.objectFormat());
    isFormatChecked = true;
    const tip = await tipOf(connection, ref);
    if (ref === main) seen = { tip, at: performance.now() };
    return tip;
  }

  /** Only a ref says that a commit is here with all its history. The next fetch offers these as what it has. */
  const saveTip = (ref: string, value: string): Promise<void> =>
    writeRef(gitdir, ref === main ? ref : LAST_FETCHED, value);

  async function savedTips(): Promise<string[]> {
    const tips = [main, LAST_FETCHED].map((ref) => readRef(gitdir, ref).catch(() => undefined));
    return (await Promise.all(tips)).filter((tip) => tip !== undefined);
  }

  async function fetch(ref: string): Promise<string | undefined> {
    const tip = await askTip(ref);
    if (tip === undefined) return undefined;
    // A commit is either fetched whole or built here on top of what was, so having it is enough.
    if (await objects.readCommit(tip).catch(unlessDamage)) return tip;
    // A reader that is still running would not notice, and the fetch would fill a folder that is no clone.
    if (!existsSync(join(gitdir, 'config'))) throw new Damage('it is gone');
    await fetchPack(gitdir, connection, tip, await savedTips());
    // The forge leaves out only what a ref here says that the clone has.
    await objects.readCommit(tip).catch(blameClone);
    await saveTip(ref, tip);
    return tip;
  }

  async function push(ref: string, from: Oid | undefined, to: Oid): Promise<'pushed' | 'moved'> {
    // The server checks this too, but a push that it turns down still counts against the limit.
    const justSeen =
      ref === main && seen && seen.tip === from && performance.now() < seen.at + FRESH;
    if (!justSeen && (await askTip(ref)) !== from) return 'moved';
    if (ref === main) seen = undefined;
    const commits = new Set(unsent.has(to) ? [to] : []);
    for (const commit of commits) {
      for (const parent of (await objects.readCommit(commit)).parents)
        if (unsent.has(parent)) commits.add(parent);
    }
    const answer = await sendPack(objects, connection, { ref, from, to, commits: [...commits] });
    if (answer !== 'ok') {
      if ((await askTip(ref)) !== from) return 'moved';
      throw errorFor(ref, answer);
    }
    for (const commit of commits) unsent.delete(commit);
    // A commit that the forge made is not here until it is fetched.
    if (await objects.readCommit(to).catch(() => undefined)) await saveTip(ref, to);
    return 'pushed';
  }

  return {
    ...objects,
    main,
    async writeCommit(commit) {
      const oid = await objects.writeCommit(commit);
      unsent.add(oid);
      return oid;
    },
    fetch: (ref) => exclusive(() => fetch(ref)).finally(repack),
    push: (ref, from, to) => exclusive(() => push(ref, from, to)).finally(repack),
  };
}
