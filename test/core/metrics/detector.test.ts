import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { METRIC_KINDS } from '../../../src/core/metrics/bounds.ts';
import { MetricDetector } from '../../../src/core/metrics/detector.ts';
import { changesIn, daylight, series, START } from '../../support/series.ts';

const steady = (level, random) => level * (1 + 0.02 * random.normal());
const between = (hour, from, to) => hour >= from && hour < to;

/** Such as `rise 60` and `recovered 62`, to the hour. */
function story(kind, samples, options = {}) {
  return changesIn(samples, { kind, ...options }).map(
    ({ ending, reason, hour }) => `${ending ?? reason} ${Math.floor(hour)}`,
  );
}

describe('the golden-signal detector', () => {
  it.each([
    ['a daily rhythm', 'saturation', (h, r) => 45 + 25 * daylight(h) + r.normal()],
    ['quiet nights', 'traffic', (h, r) => steady(1000 + 900 * daylight(h), r)],
    ['a flat line', 'saturation', () => 42],
    ['a flat line that moves by a hair', 'latency', (h) => (h < 60 ? 0.2 : 0.21)],
    ['a count of rare errors', 'errors', (h, r) => r.poisson(0.02)],
    ['one error in a thousand, after none', 'errors', (h) => (between(h, 60, 62) ? 0.001 : 0)],
    ['a heap between collections', 'saturation', (h) => 30 + (50 * (h % 7)) / 7],
    ['a fall in latency', 'latency', (h, r) => steady(h < 60 ? 200 : 20, r)],
    ['a fall in saturation', 'saturation', (h, r) => steady(h < 60 ? 70 : 5, r)],
  ])('stays quiet through %s', (_, kind, valueAt) => {
    expect(story(kind, series(96, valueAt))).toEqual([]);
  });

  it('says when an incident began and ended, with its facts', () => {
    const samples = series(72, (h) => (between(h, 60, 62) ? 0.42 : 0.001));
    const [began, ended, ...rest] = changesIn(samples, { kind: 'errors' });
    expect(began).toMatchObject({ change: 'began', reason: 'rise', hour: 60, value: 0.42 });
    expect(began.baseline).toBeCloseTo(0.001);
    expect(began.confidence).toBeGreaterThan(0.9);
    expect(ended).toMatchObject({ ending: 'recovered', at: START + 62 * HOUR + 10 * MINUTE });
    expect(rest).toEqual([]);
  });

  it('raises traffic that falls by day to what is normal at night', () => {
    const valueAt = (h, r) => steady(between(h, 86, 88) ? 300 : 1000 + 700 * daylight(h), r);
    expect(story('traffic', series(96, valueAt))).toEqual(['collapse 86', 'recovered 88']);
  });

  it('raises a shift that is smaller than the usual spikes', () => {
    const valueAt = (h, r) => (h % 1 === 0 ? 300 : steady(h < 60 ? 50 : 120, r));
    expect(story('latency', series(66, valueAt))).toEqual(['rise 60']);
  });

  it('raises a spike that is smaller than the swings of the level', () => {
    const valueAt = (h, r) => steady(h === 100 ? 60 : h < 24 ? 65 : 30, r);
    expect(story('latency', series(104, valueAt))).toEqual(['rise 100', 'recovered 100']);
  });

  it('raises the same incident each time that it comes', () => {
    const valueAt = (h) => ([50, 80, 110, 140].some((at) => between(h, at, at + 3)) ? 0.4 : 0.001);
    const began = story('errors', series(150, valueAt)).filter((line) => line.startsWith('rise'));
    expect(began).toEqual(['rise 50', 'rise 80', 'rise 110', 'rise 140']);
  });

  it('learns a nightly job, and raises it again when it overruns', () => {
    const valueAt = (h, r) => steady(between(h % 24, 14, 14.5) || h >= 86 ? 70 : 10, r);
    expect(story('saturation', series(90, valueAt))).toEqual([
      'rise 14',
      'recovered 14',
      'rise 86',
    ]);
  });

  it('lets one sample of errors pass that is barely out, and neither two nor one far out', () => {
    const raised = (...values) => {
      const detector = new MetricDetector({ kind: 'errors' });
      return [...Array(100).fill(0.002), ...values]
        .flatMap((value, index) => detector.observe(index * 300_000, value))
        .map(({ change }) => change);
    };
    expect([raised(0.015, 0.002), raised(0.015, 0.015), raised(0.2)]).toEqual([
      [],
      ['began'],
      ['began'],
    ]);
  });

  it('raises errors that come at the same time every day, every day', () => {
    const valueAt = (h) => (h > 48 && between(h % 24, 14, 15) ? 0.5 : 0.001);
    const raised = story('errors', series(144, valueAt)).filter((line) => line.startsWith('rise'));
    expect(raised).toEqual(['rise 62', 'rise 86', 'rise 110', 'rise 134']);
  });

  it('adopts a harmless shift after a day, and then raises above it', () => {
    const valueAt = (h, r) => steady(h < 60 ? 20 : h < 140 ? 35 : 70, r);
    expect(story('saturation', series(142, valueAt))).toEqual([
      'rise 60',
      'adopted 83',
      'rise 140',
    ]);
  });

  it.each([
    ['errors', 0.001, 0.3],
    ['latency', 0.1, 2],
    ['saturation', 40, 97],
    ['traffic', 500, 0],
  ])('never adopts harmful %s by itself, but does when told to', (kind, before, after) => {
    const detector = new MetricDetector({ kind });
    const samples = series(130, (h) => (h < 50 ? before : after));
    expect(changesIn(samples.slice(0, -24), { kind }, detector)).toMatchObject([{ hour: 50 }]);
    expect(detector.adopt(START + 128 * HOUR)).toMatchObject({ ending: 'adopted' });
    expect(changesIn(samples.slice(-24), { kind }, detector)).toEqual([]);
    expect(detector.open()).toEqual([]);
  });

  it.each([
    ['traffic', 20, 4, 'collapse'],
    ['errors', 0, 0.05, 'rise'],
  ])(
    'sees %s change over ten minutes on the first day, as a windowed rate shows it',
    (kind, before, after, reason) => {
      const detector = new MetricDetector({ kind });
      for (let minute = 0; minute < 335; minute++) {
        const gone = Math.min(1, Math.max(0, (minute - 320) / 10));
        detector.observe(START + minute * 60_000, before + gone * (after - before));
      }
      expect(detector.open()).toMatchObject([{ reason }]);
    },
  );

  it('warns of a disk that is on course to fill, until it is cleared', () => {
    const valueAt = (h) => (h < 48 || h >= 70 ? 300 : 300 + 20 * (h - 48));
    const changes = changesIn(series(72, valueAt), { kind: 'saturation', limit: 1000 });
    const [began, ended] = changes.filter(({ reason }) => reason === 'running-out');
    expect(began.hour).toBeLessThan(62);
    expect((began.runsOutAt - START) / HOUR).toBeCloseTo(83, 0);
    expect(ended).toMatchObject({ ending: 'recovered', hour: 70 });
  });

  it('warns of a slow, noisy fill days ahead, and only once', () => {
    const valueAt = (h, r) => 0.7 + h / 600 + 0.002 * r.normal();
    const changes = changesIn(series(170, valueAt, { step: 15 * MINUTE }), { kind: 'saturation' });
    const warnings = changes.filter(({ reason }) => reason === 'running-out');
    expect(warnings).toMatchObject([{ change: 'began', threshold: 1 }]);
    expect(warnings[0].hour).toBeLessThan(110);
    expect(Math.abs((warnings[0].runsOutAt - START) / HOUR - 180)).toBeLessThan(10);
  });

  it('takes a gap for neither a collapse nor a recovery', () => {
    const quiet = series(72, (h, r) => (between(h, 50, 60) ? NaN : steady(500, r)));
    expect(story('traffic', quiet)).toEqual([]);
    const down = series(72, (h) =>
      between(h, 51, 60) ? NaN : between(h, 50, 65) && h !== 60 ? 0 : 500,
    );
    expect(story('traffic', down)).toEqual(['collapse 50', 'recovered 65']);
  });

  it('finds the same incident when samples come at odd times', () => {
    const valueAt = (h, r) => (r.uniform() < 0.7 ? NaN : steady(between(h, 30, 32) ? 900 : 100, r));
    const samples = series(36, valueAt, { step: MINUTE });
    expect(story('latency', samples)).toEqual(['rise 30', 'recovered 32']);
  });

  it('lets a blip of seconds pass', () => {
    const valueAt = (h) => (h === 3 || h >= 4 ? 900 : 100);
    expect(story('latency', series(5, valueAt, { step: 15 * SECOND }))).toEqual(['rise 4']);
  });

  it('keeps its state bounded', () => {
    const detector = new MetricDetector({ kind: 'latency' });
    const valueAt = (h, r) => (r.uniform() < 0.02 ? 5000 * r.uniform() : steady(100, r));
    changesIn(series(24 * 25, valueAt, { step: 30 * MINUTE }), {}, detector);
    expect(detector.snapshot().history).toHaveLength(192);
    expect(JSON.stringify(detector.snapshot()).length).toBeLessThan(60_000);
  });

  it('carries on after a restart as if nothing had happened, and ends only what began', () => {
    const levels = fc.array(fc.constantFrom(0, 1, 20, 20, 20, 60, 95), {
      minLength: 12,
      maxLength: 12,
    });
    let raised = 0;
    fc.assert(
      fc.property(fc.constantFrom(...METRIC_KINDS), levels, fc.nat(287), (kind, levels, cut) => {
        const valueAt = (h, r) => steady(h < 24 ? 20 : levels[Math.floor(h / 2) - 12], r);
        const samples = series(48, valueAt, { step: 10 * MINUTE });
        const first = new MetricDetector({ kind });
        const before = changesIn(samples.slice(0, cut), { kind }, first);
        const second = new MetricDetector({ kind }, JSON.parse(JSON.stringify(first.snapshot())));
        // A source reads some samples again after a restart.
        const after = changesIn(samples.slice(Math.max(0, cut - 5)), { kind }, second);
        const whole = changesIn(samples, { kind });
        expect([...before, ...after]).toEqual(whole);
        const bounds = whole.filter(({ reason }) => reason !== 'running-out');
        bounds.forEach(({ change }, index) => expect(change).toBe(index % 2 ? 'ended' : 'began'));
        raised += whole.length;
      }),
      { seed: 1, numRuns: 12 },
    );
    expect(raised).toBeGreaterThan(12);
  });
});
