import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import { groupingAccuracy, nabScore, scoreFile } from '../../bench/scoring.ts';

const dir = await mkdtemp(join(tmpdir(), 'pullcord-try-'));
afterAll(() => rm(dir, { recursive: true }));

describe('benchmark scoring', () => {
  it('counts a line only when its whole group is right', () => {
    expect(groupingAccuracy([...'aabbcd'], [...'xxyzww'])).toBeCloseTo(2 / 6);
  });

  it('scores detections by the standard profile', () => {
    const score = (...rows) => nabScore([scoreFile(1000, [[400, 500]], rows)]);
    expect(score()).toBe(0);
    expect(score(149, 400, 450)).toBe(100);
    expect(score(150, 400, 900)).toBeCloseTo(89);
    expect(score(500)).toBeCloseTo(51.25, 1);
    expect(score(520)).toBeCloseTo(-2.54, 1);
  });
});
