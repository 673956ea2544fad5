import { describe, expect, it } from 'vitest';
import { WRITES } from '../src/adapters/github/manners.ts';
import { WriteShare } from '../src/adapters/github/share.ts';
import { HOUR, MINUTE, SECOND } from '../src/core/time.ts';
import { Budget } from '../src/runtime/budget.ts';
import { createLimiter } from './support/github/http/limits.ts';
import { START } from './support/world.ts';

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
      const [answered, allowance] = [share.asking(), allowanceOf({ kind: 'installation' })];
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
      'a failover every five minutes',
      Array.from({ length: 24 }, (_, n) => ({
        reads: 3,
        from: n * 5 * MINUTE,
        until: (n + 1) * 5 * MINUTE,
      })),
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
