import { DateTime } from 'luxon';
import { readDigitTime } from '../base/digit-time.ts';
import { DAY, SECOND, type Time } from '../base/time.ts';

/** How one file writes numbers and dates, as far as its cells have shown. */
export interface Conventions {
  decimal?: '.' | ',';
  dayFirst?: boolean;
  /** What the numbers are in, such as `s`. It is empty for plain ones. */
  unit?: string;
  /** The present. Without it, no time is read from digits alone. */
  now?: Time;
}

/** A cell that can be read in two ways is `ambiguous` until another cell settles which. */
type Cell = number | 'ambiguous' | 'invalid';

const MISSING = /^(?:|-|nan|null|none|undefined|n\/?a|#n\/a|#div\/0!|[+-]?inf(?:inity)?)$/i;
const NUMBERS = {
  '.': /^[+-]?(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?(?:e[+-]?\d+)?$/i,
  ',': /^[+-]?(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?(?:e[+-]?\d+)?$/i,
};

const SECONDS = new Map(
  Object.entries({
    ns: 1e-9,
    'us µs μs': 1e-6,
    ms: 1e-3,
    's sec secs': 1,
    'min mins': 60,
    'h hour hours': 3600,
    'day days': 86_400,
    'week weeks': 604_800,
  }).flatMap(([names, factor]) => names.split(' ').map((name) => [name, factor] as const)),
);

const POWERS: Record<string, number> = { k: 1, K: 1, M: 2, Mil: 2, G: 3, Bil: 3, T: 4, Tri: 4 };
const PREFIXED =
  /^(?:(Mil|Bil|Tri|[kKMGT])(i)? ?)?(|[Bb](?:\/s|ps)?|[a-z]{1,6}\/(?:s|m|min)|cores?|rp[sm])$/;

/**
 * A dashboard's export scales each cell by itself: `950 ms` is followed by `1.2 s`. `base` is what is
 * left once the scale is taken off, such as `s`, `B` or `req/s`.
 */
function readUnit(suffix: string): { base: string; factor: number } | undefined {
  const seconds = SECONDS.get(suffix);
  if (seconds !== undefined) return { base: 's', factor: seconds };
  const [, prefix = '', binary, base] = PREFIXED.exec(suffix) ?? [];
  if (base === undefined) return undefined;
  const factor = (binary ? 1024 : 1000) ** (POWERS[prefix] ?? 0);
  return { base: base.replace('cores', 'core'), factor };
}

/** NaN is a missing value, `42%` is 0.42 and `950 ms` is 0.95. It adds to `conventions`. */
export function readNumber(cell: string, conventions: Conventions): Cell {
  if (MISSING.test(cell)) return NaN;
  const suffix = /(?<=\d)\s?(\p{L}[\p{L}/ ]{0,15})$/u.exec(cell);
  const unit = readUnit(suffix?.[1] ?? '');
  const value = readPlain(cell.slice(0, suffix?.index), conventions);
  // Nothing is nothing in any unit, and is often written with none.
  if (unit && value === 0) return 0;
  if (!unit || (conventions.unit ??= unit.base) !== unit.base) return 'invalid';
  return typeof value === 'number' && suffix
    ? Number((value * unit.factor).toPrecision(15))
    : value;
}

function readPlain(cell: string, conventions: Conventions): Cell {
  const text = cell
    .replace(/^'|\s?%$|(?<=\d)[\s'’](?=\d{3}(?!\d))/g, '')
    .replace('−', '-')
    .replace(/^\((.*)\)$/, '-$1');
  const read = (decimal: '.' | ','): number => {
    if (!/\d/.test(text) || !NUMBERS[decimal].test(text)) return NaN;
    const plain = text.replaceAll(decimal === '.' ? ',' : '.', '').replace(',', '.');
    return cell.endsWith('%') ? Number((Number(plain) / 100).toPrecision(15)) : Number(plain);
  };
  if (conventions.decimal) {
    const value = read(conventions.decimal);
    return Number.isFinite(value) ? value : 'invalid';
  }
  const [point, comma] = [read('.'), read(',')];
  if (Number.isFinite(point) && Number.isFinite(comma))
    return point === comma ? point : 'ambiguous';
  if (!Number.isFinite(point) && !Number.isFinite(comma)) return 'invalid';
  conventions.decimal = Number.isFinite(point) ? '.' : ',';
  return Number.isFinite(point) ? point : comma;
}

const CLOCK =
  /(?:,? |T|, ?)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?$/i;
const NUMERIC_DATE = /^(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})$/;
/** `20260108T040000Z`, or `20260108 04:00`. */
const COMPACT =
  /^(\d{4})(\d\d)(\d\d)[T _-](\d\d)(?::?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?)?((?: ?[Z+-].*)?)$/;
const NAMED_DATES = ['d MMM yy', 'd MMMM yy', 'MMM d yy', 'MMMM d yy'];
const EARLIEST_UNIX = Date.UTC(1990, 0);
const SPREADSHEET_EPOCH = Date.UTC(1899, 11, 30);

/** A time with no zone is UTC, so that every machine reads it alike. It adds to `conventions`. */
export function readTime(cell: string, conventions: Conventions): Cell {
  const text = cell.replace(/^'/, '').replace(/\s+/g, ' ');
  if (/^\d+(?:[.,]\d+)?$/.test(text)) return readSerial(text.replace(',', '.'), conventions);
  const compact = COMPACT.exec(text);
  if (compact) {
    const [, year, month, day, hour, minute = '00', second = '00', zone] = compact;
    return readTime(`${year}-${month}-${day} ${hour}:${minute}:${second}${zone}`, conventions);
  }
  const clock = CLOCK.exec(text);
  const date = readDate(text.slice(0, clock?.index), conventions);
  if (!clock || typeof date !== 'number') return date;

  const [, hour, minute, second = '0', half, sign, zoneHour = '0', zoneMinute = '0'] = clock;
  const hours = half ? (Number(hour) % 12) + (/p/i.test(half) ? 12 : 0) : Number(hour);
  const seconds = Number(second.replace(',', '.'));
  if (hours > 24 || Number(minute) > 59 || seconds >= 61) return 'invalid';
  const zone = (sign === '-' ? -1 : 1) * (Number(zoneHour) * 60 + Number(zoneMinute));
  return date + Math.round(((hours * 60 + Number(minute) - zone) * 60 + seconds) * SECOND);
}

/** A spreadsheet's days, a date with no separators, or Unix time. */
function readSerial(text: string, { now }: Conventions): Cell {
  if (now === undefined) return 'invalid';
  const days = Number(text);
  if (days >= 30_000 && days < 80_000)
    return SPREADSHEET_EPOCH + Math.round((days * DAY) / SECOND) * SECOND;
  const time = readDigitTime(text, now);
  if (time === undefined) return 'invalid';
  // Taken for Unix time, a date with a slip in it or with a short year lands decades away.
  const isDate = text.startsWith(String(new Date(time).getUTCFullYear()));
  return isDate || (time >= EARLIEST_UNIX && time < now + 366 * DAY) ? time : 'invalid';
}

function readDate(text: string, conventions: Conventions): Cell {
  const match = NUMERIC_DATE.exec(text);
  if (!match) {
    const words = text.replace(/[-, ]+/g, ' ');
    const dates = NAMED_DATES.map((format) =>
      DateTime.fromFormat(words, format, { zone: 'utc', locale: 'en' }),
    );
    return dates.find(({ isValid }) => isValid)?.toMillis() ?? 'invalid';
  }
  const [a, b, c] = [Number(match[1]), Number(match[3]), Number(match[4])];
  if (match[1]?.length === 4) return calendarDate(a, b, c) ?? 'invalid';
  const year = c < 100 ? 2000 + c : c;
  // Nobody who writes dates with dots puts the month first.
  if (match[2] === '.' || a > 12) conventions.dayFirst ??= true;
  if (b > 12) conventions.dayFirst ??= false;
  if (conventions.dayFirst === undefined && a !== b) return 'ambiguous';
  return (conventions.dayFirst ? calendarDate(year, b, a) : calendarDate(year, a, b)) ?? 'invalid';
}

function calendarDate(year: number, month: number, day: number): Time | undefined {
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 ? date.getTime() : undefined;
}
