import { DAY, formatDuration, HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { blocks, table } from './markdown.ts';
import { filesIn, read } from './source.ts';

const MIB = 1024 * 1024;
const DURATIONS = { SECOND, MINUTE, HOUR, DAY };
const UNITS: Record<string, number> = { ...DURATIONS, MIB };

const LIMIT = /\/\*\* Limit: (.+) \*\/\n(?:(?:export )?const (\w+)(?:: \w+)? = (.+);)?/g;

/** The value is read from the text, so that a constant need not be exported for its sake. */
function amountOf(name: string, product: string): string {
  // A budget's limit is its rate.
  const rate = /perMinute: (\w+)/.exec(product)?.[1];
  const cases = [...product.matchAll(/: ([^,}]+)/g)];
  if (rate === undefined && cases.length > 0)
    return cases.map(([, each = '']) => amountOf(name, each.trim())).join(', ');
  const factors = (rate ?? product).split(' * ');
  const value = factors
    .map((factor) => UNITS[factor] ?? Number(factor.replaceAll('_', '') || NaN))
    .reduce((a, b) => a * b, name.endsWith('_MIB') ? MIB : 1);
  if (Number.isNaN(value)) throw new Error(`Write the limit ${name} as a product of numbers.`);
  if (factors.some((factor) => factor in DURATIONS)) return formatDuration(value);
  if (/_(BYTES|MIB)$/.test(name) || factors.includes('MIB'))
    return value % MIB === 0 ? `${value / MIB} MiB` : `${value / 1024} KiB`;
  return value.toLocaleString('en') + (name.endsWith('_LENGTH') ? ' characters' : '');
}

export function limits(): string {
  const rows = filesIn('src', '.ts').flatMap((path) =>
    [...read(path).matchAll(LIMIT)].map(([, meaning = '', name = `in ${path}`, value = '']) => [
      amountOf(name, value),
      meaning,
    ]),
  );
  return blocks('# Limits', table(['Limit', 'Meaning'], rows));
}
