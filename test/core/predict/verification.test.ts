import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { symptomsOf } from '../../../src/core/predict/symptoms.ts';
import { isMiss, judgeSamples } from '../../../src/core/predict/verification.ts';

const STEP = 15 * SECOND;
const criterion = {
  query: { name: 'errors', promql: 'errors' },
  ...{ unit: 'number', comparison: 'below', threshold: 10, window: 2 * MINUTE, sustain: MINUTE },
};
const [FIRING, GONE] = [{ name: 'Errors on cart' }, { name: 'Errors on cart', goneAt: 0 }];
const WATCH = { criterion, baseline: 40, writtenAt: 0, syncWithin: 0, symptoms: [GONE] };

/** Judges after each sample, as the reconciler does. Gives the first finding, and the samples up to it. */
function watch(readings, fields = {}, start = 0) {
  const samples = [];
  for (const [index, reading] of readings.entries()) {
    samples.push({ at: start + index * STEP, progress: 'live', ...reading });
    const finding = judgeSamples({ ...WATCH, ...fields, samples });
    if (finding) return { ...finding, samples };
  }
  return { samples };
}
const values = (...list) => list.flat().map((value) => ({ value }));
const times = (count, value) => Array(count).fill(value);

describe('judging samples', () => {
  it.each([
    ['a sustained recovery', values(times(5, 1)), 'fixed', 5],
    [
      'a recovery that began just before the deadline',
      values(times(8, 40), times(5, 1)),
      'fixed',
      13,
    ],
    ['no change', values(times(9, 41)), 'no-effect', 9],
    ['most of the way', values(times(9, 15)), 'partly-fixed', 9],
    ['harm, before the window is out', values(times(9, 90)), 'made-worse', 5],
    ['one spike at the deadline', values(times(8, 15), 500), 'partly-fixed', 9],
    ['a recovery that keeps slipping', values(1, 1, 1, 40, 1, 1, 1, 1, 40), 'partly-fixed', 9],
    ['one reading in a window of none', values(times(8, null), 40), 'unmeasured', 9],
    ['a rollout that never ends', times(9, { value: 40, progress: 'rolling' }), 'no-effect', 9],
  ])('%s', (_, readings, result, after) => {
    const finding = watch(readings);
    expect([finding.result, finding.samples.length]).toEqual([result, after]);
  });

  it('finds a miss only in harm, where there was no trouble to end', () => {
    const resultAt = (value) => watch(values(times(9, value)), { symptoms: [] }).result;
    expect([resultAt(41), resultAt(90)]).toEqual(['unmeasured', 'made-worse']);
  });

  describe('of ready pods', () => {
    const ready = {
      criterion: {
        ...criterion,
        query: undefined,
        unit: 'ratio',
        comparison: 'at-least',
        threshold: 1,
      },
      baseline: 1,
    };
    const pods = (count, of, updated = of) => ({
      value: updated < of ? 0 : count / of,
      progress: updated < of ? 'rolling' : count < of ? 'rolled-out' : 'live',
      pods: { ready: count, updated },
    });

    it('finds harm in pods that are lost, and none in more being wanted', () => {
      expect(watch([pods(6, 6), ...times(6, pods(3, 6))], ready).result).toBe('made-worse');
      expect(watch([pods(6, 6), ...times(6, pods(6, 9))], ready).result).toBeUndefined();
    });

    it('keeps a change that cleared the alerts, though a new pod never starts', () => {
      const readings = [pods(10, 12), ...times(9, pods(11, 12))];
      expect(watch(readings, ready).result).toBe('partly-fixed');
      expect(watch(readings, { ...ready, symptoms: [FIRING] }).result).toBe('no-effect');
    });

    const current = { name: 'NewErrors on cart', current: true };
    const crashLoop = { name: 'CrashLooping on cart', ofPods: true };
    const goneAt = (seconds) => ({ ...FIRING, goneAt: seconds * SECOND });
    it.each([
      ['pods that are back, once the alert has stayed away', 0, [goneAt(60)], 'fixed', 90],
      ['pods that are back, while an alert fires on', 0, [GONE, FIRING], 'partly-fixed', 120],
      ['pods that are back, while harm is seen to go on', 0, [current], 'partly-fixed', 120],
      ['pods that are back, before their own signal says so', 0, [crashLoop], 'fixed', 60],
      ['an alert that ends just before the deadline', 1, [goneAt(115)], 'fixed', 150],
      ['pods that were ready all along, and their own signal', 1, [crashLoop], 'unmeasured', 120],
      ['the same pods, and an alert that may be lagging', 1, [FIRING], 'unmeasured', 120],
      ['the same pods, and harm that is seen to go on', 1, [FIRING, current], 'no-effect', 120],
      ['the same, where another symptom has ended', 1, [GONE, current], 'partly-fixed', 120],
      ['the same, where that had ended before', 1, [goneAt(-1), current], 'no-effect', 120],
      ['the same pods, and nothing to end', 1, [], 'fixed', 60],
    ])('judges by the symptom: %s', (_, baseline, symptoms, result, seconds) => {
      const finding = watch(times(20, pods(3, 3)), { ...ready, baseline, symptoms });
      expect([finding.result, finding.samples.at(-1).at / SECOND]).toEqual([result, seconds]);
    });

    it.each([
      ['goes on firing', {}, 'no-effect', 120],
      ['looks back longer than the window', { lag: 3 * MINUTE }, 'no-effect', 240],
      ['looks back too far to wait for', { lag: 6 * HOUR }, 'unmeasured', 120],
      ['may have another cause', { doubtful: true }, 'unmeasured', 120],
      ['nothing watches any more (promise 9)', { unwatched: true }, 'unmeasured', 120],
    ])('of a fix that is to be undone, judges an alert that %s', (_, more, result, seconds) => {
      const fields = { ...ready, onMiss: 'undo', symptoms: [{ ...FIRING, ...more }] };
      const finding = watch(times(20, pods(3, 3)), fields);
      expect([finding.result, finding.samples.at(-1).at / SECOND]).toEqual([result, seconds]);
    });

    it('keeps a fix that ended a milder symptom, and does not wait for one that stays', () => {
      const resultOf = (worst, milder) => {
        const symptoms = [worst, { ...milder, name: 'Slow on cart', doubtful: true }];
        return watch(times(20, pods(3, 3)), { ...ready, onMiss: 'undo', symptoms }).result;
      };
      expect([resultOf(FIRING, GONE), resultOf(GONE, FIRING)]).toEqual(['partly-fixed', 'fixed']);
    });

    it('concludes nothing from a symptom while alerts wait to be recorded', () => {
      const behind = (count) => times(count, { ...pods(3, 3), backlogSince: 0 });
      const judge = (readings) => watch(readings, { ...ready, baseline: 1, symptoms: [current] });
      const caughtUp = judge([...behind(20), ...times(9, pods(3, 3))]);
      expect([caughtUp.result, caughtUp.samples.length]).toEqual(['no-effect', 25]);
      expect(judge(behind(260)).result).toBe('unmeasured');
    });

    it('waits for a slow rollout as long as it advances, and no longer', () => {
      const slow = (upTo) =>
        Array.from({ length: 60 }, (_, at) => pods(12, 12, Math.min(upTo, at >> 2)));
      expect(watch(slow(12), { ...ready, baseline: 0.5 }).result).toBe('fixed');
      const stuck = watch(slow(5), { ...ready, baseline: 0.5 });
      expect([stuck.result, stuck.samples.at(-1).at]).toEqual(['no-effect', 7 * MINUTE]);
    });
  });

  const progress = fc.constantFrom('rolling', 'rolled-out', 'live', 'live');
  const scenes = (value) =>
    fc.record({
      syncing: fc.nat(12),
      readings: fc.array(fc.record({ value, progress }), { minLength: 30, maxLength: 30 }),
      baseline: fc.constantFrom(null, 0, 5, 40),
      symptoms: fc.constantFrom([FIRING], [GONE]),
      // As after a restart, when the window may be long past.
      start: fc.constantFrom(0, 3 * MINUTE),
    });
  function check(value, property) {
    const run = ({ syncing, readings, start, ...fields }) => {
      const waiting = readings.slice(0, syncing).map((each) => ({ ...each, progress: 'syncing' }));
      const syncWithin = syncing > 0 ? 5 * MINUTE : 0;
      property(watch([...waiting, ...readings], { ...fields, syncWithin }, start));
    };
    fc.assert(fc.property(scenes(value), run), { seed: 4, numRuns: 400 });
  }

  it('makes nothing of no data, whatever else is seen (promise 9)', () => {
    check(fc.constant(null), ({ result }) => expect(['unmeasured', 'failed']).toContain(result));
  });

  it('calls it fixed only on an unbroken minute of good data from new pods', () => {
    check(fc.constantFrom(null, 1, 1, 1, 1, 40), ({ result, samples }) => {
      for (const { value, progress } of result === 'fixed' ? samples.slice(-5) : [])
        expect([value, progress]).toEqual([1, expect.stringMatching(/live|rolled-out/)]);
    });
  });

  it('finds no miss on one sample, or before the change is live unless its rollout had a whole window', () => {
    let misses = 0;
    check(fc.constantFrom(null, null, 1, 40, 90), ({ result, samples, reason }) => {
      if (!isMiss(result)) return;
      misses++;
      const arrived = samples.filter(({ progress }) => progress !== 'syncing');
      const against = arrived.filter(({ value, progress }) =>
        reason.startsWith('the rollout') ? progress === 'rolling' : value >= criterion.threshold,
      );
      expect(against.length).toBeGreaterThan(1);
      expect(arrived.at(-1).at - arrived[0].at).toBeGreaterThanOrEqual(criterion.sustain);
      if (!arrived.some(({ progress }) => progress === 'live'))
        expect(arrived.at(-1).at).toBeGreaterThanOrEqual(criterion.window);
    });
    expect(misses).toBeGreaterThan(20);
  });
});

describe('the symptoms that a fix has to end', () => {
  const serviceOf = (name) => ({ name, workload: { kind: 'Deployment', namespace: 'shop', name } });
  const signal = (name, service, fields) => ({
    ...{ source: 'alertmanager', fingerprint: name, name, service: serviceOf(service) },
    ...{ severity: 'critical', labels: {}, startedAt: 2 * DAY, ...fields },
  });
  const [cart, claimedAt] = [serviceOf('cart'), 2 * DAY + 30 * MINUTE];
  function symptoms(signals, later = [], diagnosis = {}) {
    const incident = {
      opening: { service: cart, signals },
      events: [{ signals: later }],
      signals: [...signals, ...later],
    };
    const seen = { eventsSeen: 0, hypotheses: [], observations: [], ...diagnosis };
    return symptomsOf(incident, { at: claimedAt, proposal: { service: cart } }, seen);
  }
  const names = (...args) => symptoms(...args).map(({ name }) => name);

  it("are a caller's and a slower alert too, and not background or what came much later", () => {
    const seen = [
      signal('Ancient', 'cart', { startedAt: 0 }),
      signal('Nagging', 'cart', { severity: 'warning', startedAt: 2 * DAY - 2 * HOUR }),
      signal('Note', 'cart', { severity: 'info' }),
      signal('Errors', 'web'),
    ];
    const later = [
      signal('Slower', 'cart', { startedAt: 2 * DAY + 5 * MINUTE }),
      signal('Disk', 'cart', { startedAt: 2 * DAY + 20 * MINUTE }),
      signal('Later', 'web', { startedAt: claimedAt + 1 }),
    ];
    expect(names(seen, later)).toEqual(['Errors on web', 'Slower on cart']);
  });

  it('are not what was firing when the guilty change was made, unless nothing else is', () => {
    const at = new Date(2 * DAY - MINUTE).toISOString();
    const change = { id: 'a', target: cart.workload, action: 'edited', at, fields: [] };
    const result = { status: 'ok', data: { blind: [], changes: [change] } };
    const diagnosis = {
      hypotheses: [{ service: cart, change: 'a', evidence: [] }],
      observations: [{ tool: 'changes', arguments: cart.workload, result }],
    };
    const noise = signal('Noise', 'cart', { startedAt: 2 * DAY - 2 * MINUTE });
    expect(names([noise, signal('Errors', 'cart')], [], diagnosis)).toEqual(['Errors on cart']);
    expect(symptoms([noise], [], diagnosis)).toMatchObject([
      { name: 'Noise on cart', doubtful: true },
    ]);
  });

  it('are in doubt beside a worse one, unless that had ended before the fix', () => {
    const slow = signal('Slow', 'cart', { severity: 'warning' });
    const doubts = (fields) =>
      symptoms([signal('Errors', 'cart', fields), slow]).map(({ doubtful }) => doubtful);
    expect(doubts({})).toEqual([false, true]);
    expect(doubts({ endedAt: claimedAt - MINUTE })).toEqual([false, false]);
  });

  it('have not gone when one comes back for a new pod, or nothing watches it any more', () => {
    const ended = { endedAt: 3 * DAY, recordedAt: 3 * DAY };
    const found = symptoms(
      [signal('Errors', 'cart', ended), signal('Slow', 'cart', { ...ended, unwatched: true })],
      [signal('Errors', 'cart', { fingerprint: 'new pod', startedAt: 3 * DAY })],
    );
    expect(found.map(({ goneAt }) => goneAt)).toEqual([3 * DAY, undefined, undefined]);
  });
});
