import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { openBareRepository } from '../../src/adapters/git/bare.ts';
import { MINUTE } from '../../src/core/base/time.ts';
import { Snapshot } from '../../src/store/snapshot.ts';

export async function run(program: string, args: string[], cwd?: string): Promise<string> {
  return (await promisify(execFile)(program, args, { cwd, maxBuffer: 1 << 28 })).stdout.trim();
}

export async function eventually<T>(
  what: string,
  find: () => T | Promise<T>,
  pause = 2,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + 5 * MINUTE;
  while (Date.now() < deadline) {
    const found = await find();
    if (found) return found;
    await sleep(pause);
  }
  throw new Error(`Waited five minutes for ${what}.`);
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (
    ((sorted[(sorted.length - 1) >> 1] ?? Number.NaN) +
      (sorted[sorted.length >> 1] ?? Number.NaN)) /
    2
  );
}

/** Of a process and all that it has started, running or ended, as Linux's /proc gives it. */
export function cpuSeconds(pid: number, except?: number): number {
  if (pid === except) return 0;
  try {
    const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8')
      .split(') ')[1]
      ?.split(' ')
      .slice(11, 15);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g);
    return [
      ...(ticks ?? []).map((count) => Number(count) / 100),
      ...(children ?? []).map((child) => cpuSeconds(Number(child), except)),
    ].reduce((sum, seconds) => sum + seconds);
  } catch (error) {
    // A child may end while it is being read.
    if (existsSync(`/proc/${pid}`)) throw error;
    return 0;
  }
}

export type Defer = (cleanUp: () => unknown) => void;

/** Gives the work a folder, and undoes what it defers, last first, however it ends. */
export async function inScratch<T>(work: (home: string, defer: Defer) => Promise<T>): Promise<T> {
  const home = await mkdtemp(join(tmpdir(), 'pullcord-bench-'));
  const cleanUps: (() => unknown)[] = [() => rm(home, { recursive: true, force: true })];
  try {
    return await work(home, (cleanUp) => cleanUps.unshift(cleanUp));
  } finally {
    for (const cleanUp of cleanUps) await cleanUp();
  }
}

/** Looks at what has reached the forge. */
export async function observer(gitdir: string): Promise<() => Promise<Snapshot>> {
  const repository = await openBareRepository(gitdir);
  return async () => new Snapshot(repository, (await repository.fetch(repository.main)) ?? '');
}

export async function signalsIn(snapshot: Snapshot): Promise<number> {
  return (await snapshot.open()).incidents.reduce((sum, { signals }) => sum + signals.length, 0);
}
