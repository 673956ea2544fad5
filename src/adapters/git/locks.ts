import { randomUUID } from 'node:crypto';
import { fstatSync, rmSync, statSync, type BigIntStats } from 'node:fs';
import { mkdir, open, readdir, realpath, rename, rm, type FileHandle } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { digest } from '../../core/base/json.ts';
import { SECOND, type Duration } from '../../core/base/time.ts';
import { hasOpen, mayHoldALock, mayWorkIn, ownId, runningProcesses } from './processes.ts';

// Pullcord takes the same lock files as git does, so that it and a person's `git push` exclude each
// other. A lock file names no owner, so before it touches one Pullcord leaves a ticket that does.
// The ticket is also the file that becomes the ref: whoever has lost theirs can write nothing.

const TICKETS = 'pullcord-tickets';

/** Git holds a lock for milliseconds. This is for one in another container, which cannot be seen. */
const GRACE = 10 * SECOND;
const PATIENCE = GRACE + 5 * SECOND;

interface Ticket {
  path: string;
  file: FileHandle;
  /** Other tickets for the same lock. */
  rivals(): Promise<{ path: string; owner: string }[]>;
}

/** One lock file, for as long as it stays the same. */
interface Sighting {
  identity: string;
  firstAt: number;
  /** The processes that ran when it was first old enough. One that starts later cannot hold it. */
  suspects?: string[];
}

/** False if the lock was lost, and nothing was written. */
type Replace = (text: string) => Promise<boolean>;

function unlessCode(code: string): (error: unknown) => undefined {
  return (error) => {
    if ((error as NodeJS.ErrnoException).code === code) return undefined;
    throw error;
  };
}

function statOf(path: string): BigIntStats | undefined {
  return statSync(path, { bigint: true, throwIfNoEntry: false });
}

function identityOf(stats: BigIntStats | undefined): string {
  return stats ? `${stats.ino} ${stats.ctimeNs}` : '';
}

/** The locks of one bare repository. Each is named by the file that it guards, such as a ref. */
export class Locks {
  readonly #gitdir: string;
  readonly #patience: Duration;
  readonly #sightings = new Map<string, Sighting>();

  constructor(gitdir: string, patience = PATIENCE) {
    this.#gitdir = gitdir;
    this.#patience = patience;
  }

  async holding<T>(name: string, work: (replace: Replace) => Promise<T>): Promise<T> {
    const deadline = performance.now() + this.#patience;
    for (let tries = 1; ; tries++) {
      const result = await this.#withTicket(name, (ticket) => this.#tryHolding(name, ticket, work));
      if ('done' in result) return result.done;
      // A git that was killed held other locks beside this one.
      if (result.obstacle === undefined) await this.clearStale();
      else if (performance.now() > deadline)
        throw new Error(`${this.#lockOf(name)} is locked: ${result.obstacle}.`);
      // At random, so that two which wait for each other soon stop meeting.
      else await sleep(Math.random() * Math.min(tries * 10, 500));
    }
  }

  /** Also those that are not in Pullcord's way, since they would be in a person's. */
  async clearStale(): Promise<void> {
    const inRefs = await readdir(join(this.#gitdir, 'refs'), { recursive: true }).catch(() => []);
    const files = [...(await readdir(this.#gitdir)), ...inRefs.map((file) => `refs/${file}`)];
    for (const name of files.flatMap((file) => /^(.+)\.lock$/.exec(file)?.[1] ?? []))
      await this.#withTicket(name, (ticket) => this.#clearIfStale(name, ticket));
  }

  #lockOf(name: string): string {
    return join(this.#gitdir, `${name}.lock`);
  }

  async #withTicket<T>(name: string, work: (ticket: Ticket) => Promise<T>): Promise<T> {
    const [folder, key] = [join(this.#gitdir, TICKETS), digest(name, 16)];
    const own = `${key}.${await ownId()}.${randomUUID()}`;
    const path = join(folder, own);
    await mkdir(folder, { recursive: true });
    const file = await open(path, 'wx');
    const rivals: Ticket['rivals'] = async () =>
      (await readdir(folder))
        .filter((other) => other.startsWith(key) && other !== own)
        .map((other) => ({ path: join(folder, other), owner: other.split('.')[1] ?? '' }));
    try {
      return await work({ path, file, rivals });
    } finally {
      await file.close();
      await rm(path, { force: true });
    }
  }

  async #tryHolding<T>(
    name: string,
    ticket: Ticket,
    work: (replace: Replace) => Promise<T>,
  ): Promise<{ done: T } | { obstacle: string | undefined }> {
    const path = this.#lockOf(name);
    await mkdir(dirname(path), { recursive: true });
    const lock = await open(path, 'wx').catch(unlessCode('EEXIST'));
    if (!lock) return { obstacle: await this.#clearIfStale(name, ticket) };
    try {
      // So at most one writes, even if an earlier holder was taken for dead and was only stalled.
      for (const rival of await ticket.rivals()) await rm(rival.path, { force: true });
      const done = await work(async (text) => {
        await ticket.file.writeFile(text);
        await ticket.file.sync();
        const renamed = rename(ticket.path, join(this.#gitdir, name)).then(() => true);
        return (await renamed.catch(unlessCode('ENOENT'))) ?? false;
      });
      return { done };
    } finally {
      if (statOf(path)?.ino === fstatSync(lock.fd, { bigint: true }).ino) rmSync(path);
      await lock.close();
    }
  }

  /** Says what keeps the lock in place, unless this has removed it. */
  async #clearIfStale(name: string, ticket: Ticket): Promise<string | undefined> {
    const path = this.#lockOf(name);
    const stats = statOf(path);
    const busy = 'other processes keep taking it';
    if (!stats) return busy;
    const [identity, known] = [identityOf(stats), this.#sightings.get(name)];
    const sighting =
      known?.identity === identity ? known : { identity, firstAt: performance.now() };
    this.#sightings.set(name, sighting);
    // The clock may have stepped back since it was made.
    const age = Math.max(Date.now() - Number(stats.mtimeMs), performance.now() - sighting.firstAt);
    if (age < GRACE) return busy;

    const [rivals, running] = [await ticket.rivals(), await runningProcesses()];
    if (!running)
      return 'its owner cannot be found out here. If no git is running, remove that file';
    const gitdir = await realpath(this.#gitdir);
    const suspects = (sighting.suspects ??= running
      .filter((each) => mayHoldALock(each.args) && mayWorkIn(gitdir, each))
      .map(({ id }) => id));
    // A rival may be about to remove it too, and the slower would then remove somebody's new lock.
    const ids = [...suspects, ...rivals.map(({ owner }) => owner)];
    const holder =
      running.find(({ id }) => ids.includes(id)) ??
      running.find((each) => hasOpen(each, join(gitdir, `${name}.lock`)));
    if (holder)
      return `process ${holder.pid} is still running, and may hold it. It is cleared once that has ended`;

    for (const rival of rivals) await rm(rival.path, { force: true });
    if (identityOf(statOf(path)) !== identity) return busy;
    rmSync(path, { force: true });
    this.#sightings.delete(name);
    return undefined;
  }
}
