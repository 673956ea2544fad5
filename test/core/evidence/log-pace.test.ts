import { describe, expect, it } from 'vitest';
import { paceOf } from '../../../src/core/evidence/log-pace.ts';

/** From one second to another, so many lines a second. */
const log = (from, to, perSecond, text = 'INFO served in 20ms') =>
  Array.from({ length: Math.round((to - from) * perSecond) }, (_, n) => ({
    at: (from + n / perSecond) * 1000,
    text,
  }));
const span = (from, to) => ({ from: from * 1000, to: to * 1000 });

/** The alert began at second 570, and it is now second 600. */
const paceIn = (parts, more) => paceOf([{ lines: parts.flat(), ...more }], 570_000, 600_000);

describe("a log's pace", () => {
  it('has its rate and its durations, before and now', () => {
    const pace = paceIn([log(0, 550, 1), log(550, 600, 4, '{"msg":"served","duration_ms":900}')]);
    expect(pace).toEqual({
      before: { perSecond: expect.closeTo(1, 1) },
      now: { perSecond: 4, rejected: 0 },
      took: { first: 20, now: 900 },
    });
  });

  it('is not moved by a burst at the start, or by the wait for the first request', () => {
    const { before } = paceIn([log(0, 1, 200, 'INFO loading'), log(60, 600, 2)]);
    expect(before.perSecond).toBeCloseTo(2, 1);
  });

  it('counts only what was read, where the log was too long to read whole', () => {
    const spans = [span(0, 5), span(450, 455), span(598, 600)];
    const pace = paceIn([log(0, 5, 50), log(450, 455, 50), log(598, 600, 50)], { spans });
    expect([pace.before.perSecond, pace.now.perSecond]).toEqual([expect.closeTo(50, -1), 50]);
  });

  it.each([
    ['a few lines', [log(0, 600, 0.02)]],
    ['a pod that started with the incident', [log(565, 600, 5)]],
    ['probes alone', [log(0, 600, 1, 'INFO GET /healthz 200')]],
    ['a burst at the start, and then nothing', [log(0, 2, 100)]],
    ['a job that runs every few minutes', [0, 180, 360].map((at) => log(at, at + 1, 30))],
  ])('has no rate and no silence for %s', (_name, parts) => {
    const { before, now, silentSince } = paceIn(parts) ?? {};
    expect([before, now, silentSince]).toEqual([undefined, undefined, undefined]);
  });

  it('shows when a steady log fell silent, unless its container has ended', () => {
    expect(paceIn([log(0, 561, 1)]).silentSince).toBe(560_000);
    expect(paceIn([log(0, 596, 1)]).silentSince).toBeUndefined();
    expect(paceIn([log(0, 561, 1)], { crashed: true })).toBeUndefined();
  });

  it('shows that a long log is silent, though its last line was not read', () => {
    const spans = [span(0, 5), span(450, 600)];
    expect(paceIn([log(0, 5, 50)], { spans }).silentSince).toBe(450_000);
  });
});
