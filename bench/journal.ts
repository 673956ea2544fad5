import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { stringify } from 'yaml';
import { journalFileIn } from '../src/adapters/system/journal-file.ts';
import { UserError } from '../src/core/base/errors.ts';
import { sum } from '../src/core/base/lists.ts';
import { MINUTE, SECOND, type Duration } from '../src/core/base/time.ts';
import { actionOf, type Action } from '../src/core/journal/entry.ts';
import { describeRef } from '../src/core/kinds/objects.ts';
import { readContents } from '../src/runtime/journal/contents.ts';
import { unpack } from '../src/runtime/journal/packed.ts';
import type { Benchmark } from './benchmark.ts';
import { Churn } from './rig/churn.ts';
import { serveExpiring } from './rig/expiring.ts';
import { startGitHub } from './rig/github.ts';
import { build, startPullcord, type Pullcord } from './rig/pullcord.ts';
import { eventually, inScratch } from './rig/tools.ts';

const PER_SECOND = 50;
const OBJECTS = Number(process.env.BENCH_OBJECTS ?? 20_000);
/** Long enough for the entries to reach their bound, and for the file to be written afresh. */
const LAST_PHASE = Number(process.env.BENCH_MINUTES ?? 12) * MINUTE;
/** Shorter in a quick trial, where objects must not run out. */
const PHASE = Math.min(MINUTE, (OBJECTS / 20_000) * MINUTE, LAST_PHASE / 2);
/** These are edited again and again, so that a restart has to tell their changes apart. */
const BUSY = OBJECTS / 100;

/** Makes changes at a steady rate, and counts them by object and action. */
function changer(churn: Churn): {
  made: Map<string, number>;
  change: (duration: Duration, repeats: boolean) => Promise<number>;
} {
  const made = new Map<string, number>();
  const deleted = new Set<number>();
  let [serial, cursor, created] = [0, 0, OBJECTS];

  /** A prime stride visits every kind and namespace before it comes round again. */
  function next(): number {
    const index = BUSY + ((cursor++ * 7919) % (OBJECTS - BUSY));
    return deleted.has(index) ? next() : index;
  }

  function one(repeats: boolean): Promise<void> {
    const turn = serial++ % 20;
    const action: Action = turn === 0 ? 'created' : turn === 1 ? 'deleted' : 'edited';
    const isBusy = repeats && turn >= 16;
    const index = turn === 0 ? created++ : isBusy ? Math.floor(serial / 3) % BUSY : next();
    const key = `${describeRef(churn.refAt(index))} ${action}`;
    made.set(key, (made.get(key) ?? 0) + 1);
    if (action === 'deleted') deleted.add(index);
    if (action === 'edited') return churn.edit(index, serial);
    return action === 'created' ? churn.create(index) : churn.delete(index);
  }

  async function change(duration: Duration, repeats: boolean): Promise<number> {
    const [began, sent] = [performance.now(), [] as Promise<void>[]];
    while (sent.length < (duration / SECOND) * PER_SECOND) {
      await sleep(began + (sent.length * SECOND) / PER_SECOND - performance.now());
      await sent.at(-PER_SECOND);
      sent.push(one(repeats));
    }
    await Promise.all(sent);
    return sent.length / ((performance.now() - began) / SECOND);
  }
  return { made, change };
}

/** Waits until every watch is open, and the file has been written since `after`. */
function caughtUp(state: string, after: number): ReturnType<typeof readContents> {
  const look = async (): Promise<Awaited<ReturnType<typeof readContents>> | undefined> => {
    const read = await readContents(journalFileIn(state));
    const { watches, beat } = read.contents;
    const isOpen = [...watches.values()].every(({ progress }) => progress.blind === undefined);
    return isOpen && beat && beat.at > after ? read : undefined;
  };
  return eventually('the journal to catch up', look, 2 * SECOND);
}

export const benchmark: Benchmark = {
  description: `The journal, on a real API server: ${OBJECTS.toLocaleString('en')} objects and ${PER_SECOND} changes a second, through a crash and an expiry of its watches.`,
  run: () =>
    inScratch(async (home, defer) => {
      const real = process.env.TEST_KUBECONFIG;
      if (!real) throw new UserError('Set TEST_KUBECONFIG, as for the cluster tests.');
      if (!(OBJECTS >= 1000 && OBJECTS % 100 === 0 && LAST_PHASE > 0))
        throw new UserError('BENCH_OBJECTS takes hundreds from 1000, and BENCH_MINUTES a number.');
      await build();
      const { github, repo } = await startGitHub({ limited: false });
      defer(() => github.close());
      const settings = { environments: { production: {} }, defaultTier: 'standard' };
      await repo.commit('oncall', 'main', { 'pullcord.yaml': stringify(settings) });

      const front = await serveExpiring(home, real);
      defer(() => front.close());
      const { kubeconfig } = front;
      let running: Pullcord | undefined;
      const peaks: Record<string, number> = {};
      const start = async (state: string): Promise<void> => {
        running = await startPullcord({ github, repo, kubeconfig, state, budgeted: false });
      };
      const crash = async (phase: string): Promise<void> => {
        peaks[phase] = (await running?.usage())?.peakMegabytes ?? Number.NaN;
        await running?.kill();
      };
      defer(() => running?.kill());

      await start(join(home, 'empty'));
      await caughtUp(join(home, 'empty'), Date.now() + 5 * SECOND);
      await crash('empty cluster');

      const [state, prefix] = [join(home, 'state'), `journal-${Date.now().toString(36)}`];
      const churn = new Churn(real, prefix);
      const room = OBJECTS + Math.ceil(((4 * PHASE + LAST_PHASE) / SECOND) * (PER_SECOND / 20));
      await churn.fill(OBJECTS, room);
      defer(() => churn.empty(room));
      const kilobytes = churn.bytes / OBJECTS / 1000;
      const { made, change } = changer(churn);

      const began = Date.now();
      await start(state);
      await caughtUp(state, began);
      const firstList = (Date.now() - began) / SECOND;
      const restart = async (): Promise<void> => {
        await sleep(PHASE);
        await crash('first list, then changes');
        await sleep(PHASE / 4);
        await start(state);
      };
      const [rate] = await Promise.all([change(2 * PHASE, true), restart()]);
      await caughtUp(state, Date.now() + 3 * SECOND);
      // A list shows only the sum of an object's changes, so here each object has one.
      await Promise.all([
        change(1.5 * PHASE, false),
        sleep(PHASE / 4).then(() => front.expire(PHASE / 3)),
      ]);
      const { contents } = await caughtUp(state, Date.now() + 3 * SECOND);

      const entries = [...contents.entries.all]
        .filter(({ namespace }) => namespace.startsWith(prefix))
        .map(({ packed }) => unpack(packed))
        // Kubernetes gives each namespace an account, in its own time.
        .filter(({ target }) => target.name !== 'default');
      const changes = sum([...made.values()]);
      const unmatched = new Map(made);
      for (const entry of entries) {
        const key = `${describeRef(entry.target)} ${actionOf(entry)}`;
        unmatched.set(key, (unmatched.get(key) ?? 0) - 1);
      }
      const surplus = (sign: number): number =>
        sum([...unmatched.values()].map((count) => Math.max(0, sign * count)));

      const cpuBefore = (await running?.usage())?.cpuSeconds ?? Number.NaN;
      await change(LAST_PHASE, true);
      const cpu = ((await running?.usage())?.cpuSeconds ?? Number.NaN) - cpuBefore;
      await crash('resumed, expired, then changes');
      const { 'empty cluster': base = Number.NaN, ...loaded } = peaks;
      const compared = entries.filter(({ notBefore }) => notBefore !== undefined).length;
      const none = { digits: 0, target: { atMost: 0 } };
      return {
        details: Object.entries(peaks).map(([phase, peak]) => ({
          process: phase,
          'peak megabytes': Math.round(peak),
        })),
        figures: [
          {
            name: 'more memory at its peak, MB',
            value: Math.max(...Object.values(loaded)) - base,
            digits: 0,
            target: { atMost: 150 },
            reference: `${Math.round(base)} beside an empty cluster, in this run`,
          },
          { name: 'changes missed', value: surplus(1), ...none, reference: `of ${changes}` },
          { name: 'entries for no change', value: surplus(-1), ...none },
          {
            name: 'entries with a span of time',
            value: compared,
            digits: 0,
            target: { atLeast: 1 },
          },
          { name: 'changes a second', value: rate, digits: 1, target: { atLeast: 49 } },
          { name: 'start to the first list, s', value: firstList, digits: 0 },
          { name: 'processor, % of a core', value: (100 * SECOND * cpu) / LAST_PHASE, digits: 0 },
          {
            name: 'file, MB',
            value: (await stat(join(state, 'journal.log'))).size / 1e6,
            digits: 0,
          },
        ],
        notes: [
          `The server gave objects of ${kilobytes.toFixed(1)} kB on average. Workloads have no pods.`,
          'The process is the whole of pullcord run, and is killed once. The 410 that expires its watches comes from a proxy.',
        ],
      };
    }),
};
