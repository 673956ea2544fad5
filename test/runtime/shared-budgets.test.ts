import { setImmediate as nextTurn } from 'node:timers/promises';
import { describe, expect, it } from 'vitest';
import { PUSHES, WRITES } from '../../src/adapters/github/rate-limit.ts';
import { WriteShare } from '../../src/adapters/github/write-share.ts';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { Budget } from '../../src/core/base/budget.ts';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { openRecords } from '../../src/entry/app.ts';
import { createLimiter } from '../support/github/http/limits.ts';
import { memoryRepository } from '../support/memory-repository.ts';
import { inOrder } from '../support/model-server.ts';
import { modelWorld } from '../support/model-world.ts';
import { commitFiles, localWorld, START } from '../support/world.ts';

const mostWithin = (times, span) =>
  Math.max(...times.map((from) => times.filter((at) => at >= from && at < from + span).length));

describe("an installation's writes", () => {
  /** Each process writes once a second if it may, with `reads` before each write, and polls every 10 s. */
  function writeFlatOut(processes, duration = 2 * HOUR) {
    let now = START;
    const limits = { perHour: Infinity };
    const allowanceOf = createLimiter({ settings: { limits }, now: () => now });
    const all = processes.map((given) => ({
      ...given,
      share: new WriteShare(new Budget(WRITES)),
      writes: [],
    }));
    function ask({ share }, status) {
      const [answered, allowance] = [share.trackRequest(), allowanceOf({ kind: 'installation' })];
      if (status !== 304) allowance.spend();
      answered({ status, headers: allowance.headers() }, now);
    }
    for (; now < START + duration; now += SECOND) {
      for (const process of all) {
        const { from = 0, until = Infinity, reads = 0, share, writes } = process;
        if (now < START + from || now >= START + until) continue;
        if ((now - START - from) % (10 * SECOND) === 0) ask(process, 304);
        if (share.take('routine', now) !== 'taken') continue;
        for (let read = 0; read < reads; read++) ask(process, 200);
        ask(process, 201);
        writes.push(now);
      }
    }
    return all.map(({ writes }) => writes);
  }

  it.each([
    ['two alike', [{}, {}]],
    ['six alike', Array(6).fill({ reads: 3 })],
    ['one that reads far more', [{ reads: 30 }, {}, { reads: 2 }]],
    ['two that read more than two others', [{ reads: 20 }, { reads: 20 }, {}, {}]],
    ['latecomers', [{ reads: 2 }, { from: 40 * SECOND }, { from: MINUTE, reads: 5 }]],
    [
      'two takeovers',
      [{ until: MINUTE }, { from: MINUTE, until: 20 * MINUTE }, { from: 20 * MINUTE }].map(
        (each) => ({ ...each, reads: 3 }),
      ),
    ],
  ])("stay within GitHub's limits among %s, and starve none", (_name, processes) => {
    const each = writeFlatOut(processes);
    expect(mostWithin(each.flat(), MINUTE)).toBeLessThanOrEqual(80);
    expect(mostWithin(each.flat(), HOUR)).toBeLessThanOrEqual(500);
    expect(each.flat().length).toBeGreaterThan(500);
    for (const writes of each) expect(writes.length).toBeGreaterThan(5);
  });

  it('all go to a process that is alone, or is left alone', () => {
    const [alone] = writeFlatOut([{ reads: 4 }], HOUR);
    expect(alone.length).toBe(WRITES.burst - WRITES.reserve + 60 * WRITES.perMinute - 1);
    const [left] = writeFlatOut([{}, { until: 10 * MINUTE }]);
    expect(left.filter((at) => at >= START + HOUR).length).toBe(60 * WRITES.perMinute);
  });
});

describe("a repository's pushes", () => {
  /** Each process pushes records, and one branch after each, whenever its budget lets it. */
  async function pushFlatOut(starts, duration) {
    const [repository, clock] = [memoryRepository(), new SimulatedClock(START)];
    await commitFiles(repository, { start: '' });
    const all = starts.map((from) => ({ from: START + from, pushes: [], branches: 0 }));
    for (let file = 0; clock.now() < START + duration; clock.advanceTo(clock.now() + SECOND)) {
      for (const process of all.filter(({ from }) => from <= clock.now())) {
        const push = async (...update) => (
          process.pushes.push(clock.now()),
          repository.push(...update)
        );
        const ports = {
          repository: { ...repository, push },
          pushes: PUSHES,
          state: stateInMemory(),
          clock,
        };
        const records = (process.records ??= await openRecords(ports));
        if (clock.now() % (30 * SECOND) === 0) await records.sync();
        if (process.branches > 0 && records.pushes.take('routine', clock.now()) === 'taken') {
          process.branches--;
          process.pushes.push(clock.now());
        }
        if (process.branches === 0)
          process.writing ??= records.write('routine', adding(file++)).then(() => {
            Object.assign(process, { writing: undefined, branches: 1 });
          });
        await nextTurn();
      }
    }
    return all;
  }
  const adding = (name) => async () => [{ message: { subject: 'Add' }, files: { [name]: '' } }];

  it.each([
    ['two', [0, 0]],
    ['four', [0, 0, 0, 0]],
    ['one and a latecomer', [0, 20 * SECOND]],
  ])(
    'keep to six a minute among %s, in equal parts, and let a claim past',
    async (_name, starts) => {
      const all = await pushFlatOut(starts, 15 * MINUTE);
      const pushes = all.flatMap((process) => process.pushes);
      for (const minutes of [1, 2, 5, 15])
        expect(mostWithin(pushes, minutes * MINUTE)).toBeLessThanOrEqual(
          PUSHES.burst + 6 * minutes,
        );
      for (const process of all) expect(process.pushes.length).toBeGreaterThan(80 / starts.length);
      for (const [index, { records }] of all.entries())
        expect(await records.write('urgent', adding(`claim-${index}`))).toBe(true);
    },
  );

  it('all go to a process that is alone, also after it restarts', async () => {
    const [{ pushes }] = await pushFlatOut([0], 5 * MINUTE);
    expect(pushes).toHaveLength(PUSHES.burst - PUSHES.reserve + 5 * 6 - 1);

    const world = await localWorld({ ports: { pushes: PUSHES } });
    await world.alert({ alertname: 'Noisy' });
    await world.stop();
    await world.start();
    expect(world.app.records.pushes.cost(world.clock.now())).toBe(1);
  });
});

describe("the model's day", () => {
  it("holds after a takeover, for yesterday's incident that has closed too, and ends at midnight", async () => {
    const world = await modelWorld('openai', inOrder({ abstain: 'No idea.' }), {
      models: { limits: { day: { steps: 2 } } },
    });
    const takeOver = async (later = 0) => {
      await world.stop();
      world.clock.advanceTo(world.clock.now() + later);
      await world.start({ state: stateInMemory() });
    };
    // A lesser alert would be background after a day, and its incident closed.
    const fire = (deployment, fields) =>
      world.alert(
        { alertname: 'Noisy', severity: 'critical', namespace: 'shop', deployment },
        fields,
      );
    async function setbackOn(service) {
      const { startsAt } = await fire(service);
      return { startsAt, ...(await world.record(service, 'diagnosis')).model.setback };
    }
    const { startsAt } = await setbackOn('search');
    await takeOver(24 * HOUR);
    await world.noticed(await sendCommand(await world.context(), undefined, 'retry', 'search', []));
    await world.record('search', 'diagnosis', 2);
    await fire('search', { status: 'resolved', startsAt });
    await world.until(async () => (await world.incident('search')).resolution);

    await takeOver();
    expect((await setbackOn('catalog')).reason).toBeUndefined();
    await takeOver();
    expect((await setbackOn('payment')).reason).toBe("the day's limit on steps is reached");
    expect(world.server.requests).toHaveLength(3);
  });
});

it.each(['warning', 'critical'])(
  'opens a pull request while %s alerts ask for every push',
  async (severity) => {
    const world = await localWorld({ ports: { pushes: PUSHES } });
    world.shop.setLoad('catalog', 2.4);
    for (let sent = 0; sent < 150 && (await world.forge.openPulls()).length === 0; sent++) {
      await world.alert({ alertname: 'Flood', instance: `${world.clock.now()}`, severity });
      await world.pass('2s');
    }
    expect(await world.forge.openPulls()).toHaveLength(1);
  },
);
