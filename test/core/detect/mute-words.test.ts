import { describe, expect, it } from 'vitest';
import { HOUR } from '../../../src/core/base/time.ts';
import { parseMute, parseScope } from '../../../src/core/detect/mute-words.ts';

const NOW = Date.parse('2026-03-10T03:00:00Z');
const parse = (text) => parseMute(text.split(' '), NOW);
const later = { from: NOW + 19 * HOUR, until: NOW + 20 * HOUR };

describe('the words of a mute', () => {
  it.each([
    ['1h 30m', { until: NOW + 1.5 * HOUR }],
    ['1h --reason moving the database', { until: NOW + HOUR, reason: 'moving the database' }],
    ['1h —reason “new disks” —from 19h', { ...later, reason: 'new disks' }],
    ['1h --reason="copy --from a backup"', { until: NOW + HOUR, reason: 'copy --from a backup' }],
    ["1h --from 2026-03-10 22:00 UTC --reason it's due", { ...later, reason: "it's due" }],
    ['1h --from=2026-03-10T23:00+01:00', later],
    ['1h --reason', { until: NOW + HOUR }],
  ])('%s are read', (text, read) => expect(parse(text)).toEqual(read));

  it.each([
    ['8d', 'most is 7d'],
    ['1h for the move', 'after --reason'],
    ['1h --from', 'with its zone'],
    ['1h --from 2026-03-10T22:00', 'with its zone'],
    ['1h --from 2026-02-30T22:00Z', 'with its zone'],
    ['1h --from 2026-03-09T22:00Z', 'has passed'],
    ['1h --from 91d', 'at most 90d'],
  ])('%s are refused', (text, why) => expect(() => parse(text)).toThrow(why));

  it('name a kind of thing only before a slash', () => {
    expect(parseScope('Namespace/shop')).toEqual({ kind: 'namespace', name: 'shop' });
    expect(parseScope('shop')).toBeUndefined();
    expect(() => parseScope('service/')).toThrow('Name the service');
  });
});
