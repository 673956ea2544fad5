import { expect, it } from 'vitest';
import { readDigitTime } from '../../../src/core/base/digit-time.ts';

const NOW = Date.parse('2026-03-10T03:00:00Z');

it.each([
  ['20260108', '2026-01-08T00:00:00Z'],
  ['2026010804', '2026-01-08T04:00:00Z'],
  ['202601080430', '2026-01-08T04:30:00Z'],
  ['20260108043015', '2026-01-08T04:30:15Z'],
  ['20260108043015250', '2026-01-08T04:30:15.250Z'],
  ['20260108043015.250', '2026-01-08T04:30:15.250Z'],
  ['1767846615', '2026-01-08T04:30:15Z'],
  ['1767846615.25', '2026-01-08T04:30:15.250Z'],
  ['1767846615250', '2026-01-08T04:30:15.250Z'],
  ['1767846615250000', '2026-01-08T04:30:15.250Z'],
  ['1767846615250000000', '2026-01-08T04:30:15.250Z'],
])('reads the digits %s as %s', (text, instant) => {
  expect(readDigitTime(text, NOW)).toBe(Date.parse(instant));
});

it('reads digits that could be a date as Unix time, once that is the closer', () => {
  expect(readDigitTime('2026010804', Date.parse('2034-03-15'))).toBe(2026010804_000);
});

it.each(['', '42', '20261308', '-1767846615', 'soon'])('reads no time in %j', (text) => {
  expect(readDigitTime(text, NOW)).toBeUndefined();
});
