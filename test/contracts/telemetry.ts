import { beforeAll, describe, expect, it } from 'vitest';
import { DAY, SECOND } from '../../src/core/base/time.ts';

/**
 * What every telemetry adapter must do. `connect` gives:
 * - `telemetry`, the adapter, and `now`, a time with at least three seconds of samples behind it;
 * - `steady`: a `query` for one series of a constant `value`, with some of its `labels`;
 * - `absent`, a valid query that matches nothing.
 */
export function telemetryContract(connect) {
  describe('the telemetry contract', () => {
    let world;
    let span;

    beforeAll(async () => {
      world = await connect();
      span = { from: world.now - 2 * SECOND, to: world.now, step: SECOND };
    });

    const range = (query, change = {}) => world.telemetry.range(query, { ...span, ...change });

    it('gives labelled samples at each step, oldest first, with both ends', async () => {
      const { query, labels, value } = world.steady;
      const samples = [span.from, span.from + SECOND, span.to].map((at) => ({ at, value }));
      expect(await range(query)).toEqual([{ labels: expect.objectContaining(labels), samples }]);
    });

    it('gives one sample for a span of no length', async () => {
      const [series] = await range(world.steady.query, { from: span.to });
      expect(series.samples).toEqual([{ at: span.to, value: world.steady.value }]);
    });

    it('stops short of the end when no step lands on it', async () => {
      const [series] = await range(world.steady.query, { step: 1500 });
      expect(series.samples.map(({ at }) => at)).toEqual([span.from, span.from + 1500]);
    });

    it('gives no series, not zeroes, when nothing matches', async () => {
      expect(await range(world.absent)).toEqual([]);
    });

    it('gives no series for a time before there was any data', async () => {
      const from = world.now - 30 * DAY;
      expect(await range(world.steady.query, { from, to: from + SECOND })).toEqual([]);
    });

    it('fails on a query that it cannot read', async () => {
      await expect(range('sum(')).rejects.toThrow();
    });

    it('fails on a span that runs backwards, or has no step', async () => {
      await expect(range(world.steady.query, { to: span.from - SECOND })).rejects.toThrow();
      await expect(range(world.steady.query, { step: 0 })).rejects.toThrow();
    });
  });
}
