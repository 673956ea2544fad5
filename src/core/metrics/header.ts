import { readTime } from './cells.ts';

/** Where a CSV file keeps one series. */
export interface Columns {
  /** Two, where the date and the time of day are apart. */
  time: number[];
  /** One, or every column that could be it. */
  values: { index: number; name: string }[];
  /** In a file that lists its series one under another, the column that names them. */
  series?: number;
  width: number;
  repeatsAName: boolean;
}

const TIMES = ['timestamp', 'time', '_time', 'datetime', 'date', 'ts'];
const VALUES = ['value', '_value'];
const SERIES = ['series', 'metric'];
const UTC_NOTE = / \(utc\)$/;

/** The columns that a row names, if it is a header. `wanted` is the name of a series. */
export function readHeader(record: string[], wanted?: string): Columns | undefined {
  const names = record.map((name) => name.trim().toLowerCase().replace(UTC_NOTE, ''));
  const placeOf = (among: string[]): number | undefined =>
    among.map((name) => names.indexOf(name)).find((index) => index >= 0);
  const at = placeOf(TIMES);
  if (at === undefined) return undefined;
  const time = names[at] === 'time' && names.includes('date') ? [names.indexOf('date'), at] : [at];
  const others = record
    .map((name, index) => ({ index, name: name.trim() }))
    .filter(({ index, name }) => name !== '' && !TIMES.includes(names[index] ?? ''));
  const named = others.filter(({ name }) => name === wanted);
  const plain = others.filter(({ index }) => VALUES.includes(names[index] ?? ''));
  const values = [named, plain, others].find(({ length }) => length > 0);
  // A title may read "Date,2026-01-05".
  if (!values || values.some(({ name }) => typeof readTime(name, {}) === 'number'))
    return undefined;
  return {
    time,
    values,
    series: values === plain ? placeOf(SERIES) : undefined,
    width: record.length,
    repeatsAName:
      (values !== others && values.length > 1) || names.lastIndexOf(names[at] ?? '') > at,
  };
}
