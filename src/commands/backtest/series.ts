import { pipeline } from 'node:stream';
import { CsvError, parse, type Info } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import { UserError } from '../../core/base/errors.ts';
import { truncate } from '../../core/base/text.ts';
import { HOUR } from '../../core/base/time.ts';
import type { Sample } from '../../core/metrics/buckets.ts';
import { readNumber, readTime, type Conventions } from '../../core/metrics/cells.ts';
import { readHeader, type Columns } from '../../core/metrics/header.ts';
import { oneLine } from '../../present/escape.ts';
import { CONTROL, readChunks, refuseBinary } from '../shared/input.ts';

const HEAD_BYTES = 16_384;
/** How many rows may wait for a later one to show how the file writes dates or numbers. */
const MAX_WAITING = 200_000;
const CSV = {
  bom: true,
  relax_column_count: true,
  relax_quotes: true,
  max_record_size: 65_536,
  record_delimiter: ['\r\n', '\n', '\r'],
};

/** `row` counts data rows from 0. A `value` of NaN is a gap. */
export interface Row extends Sample {
  row: number;
}

interface Cells {
  line: number;
  time: string;
  value: string;
}

function mistake(path: string, line: number, message: string): UserError {
  return new UserError(`${path}, line ${line}: ${message}`);
}

function quote(cell: string): string {
  return cell.search(CONTROL) >= 0 ? 'binary data' : `"${truncate(oneLine(cell), 40)}"`;
}

/** The delimiter under which a header can be found in the start of a file. */
function delimiterOf(path: string, head: Buffer): string {
  // The parser reads UTF-16 that has a byte order mark, which is how Grafana exports for Excel.
  if (head.toString('hex', 0, 2) !== 'fffe') refuseBinary(path, head);
  const lenient = { ...CSV, skip_records_with_error: true };
  const delimiter = [',', ';', '\t', '|'].find((delimiter) =>
    parseAll(head.subarray(0, HEAD_BYTES), { ...lenient, delimiter }).some((row) =>
      readHeader(row),
    ),
  );
  if (delimiter !== undefined) return delimiter;
  const first = head.toString('utf8', 0, 200).split(/[\r\n]/, 1)[0] ?? '';
  const found = head.length === 0 ? 'the file is empty' : `it starts with ${quote(first)}`;
  const rule = 'a header must name a column of times and one of values, as in timestamp,value';
  throw mistake(path, 1, `${rule}, but ${found}.`);
}

async function openCsv(
  path: string,
): Promise<{ delimiter: string; records: AsyncIterable<{ record: string[]; info: Info }> }> {
  const chunks = readChunks(path);
  let head = Buffer.alloc(0);
  while (head.length < HEAD_BYTES) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  async function* whole(): AsyncGenerator<Buffer> {
    yield head;
    yield* chunks;
  }
  try {
    const delimiter = delimiterOf(path, head);
    // An error reaches whoever iterates over the parser.
    const records = pipeline(whole, parse({ ...CSV, delimiter, info: true }), () => undefined);
    return { delimiter, records };
  } catch (error) {
    await chunks.return(undefined);
    throw error;
  }
}

function pickOne(names: string[], wanted: string | undefined): string {
  const listed = `${names.slice(0, 10).map(quote).join(', ')}${names.length > 10 ? ', …' : ''}`;
  return wanted === undefined
    ? `there are several series: ${listed}. Name one with --series.`
    : `no series is named ${quote(wanted)}. The file has ${listed}.`;
}

async function* readCells(
  path: string,
  conventions: Conventions,
  wanted: string | undefined,
): AsyncGenerator<Cells> {
  const { delimiter, records } = await openCsv(path);
  let columns: Columns | undefined;
  let headerLine = 0;
  const seen = new Set<string>();
  try {
    for await (const { record, info } of records) {
      const line = info.lines;
      const header = readHeader(record, wanted);
      if (header?.repeatsAName)
        throw mistake(path, line, 'two columns have the same name. Keep one of them.');
      if (header) [columns, headerLine] = [header, line];
      if (header || !columns || record.every((cell) => cell.trim() === '')) continue;
      const { values, series, width } = columns;
      const [column = { index: 0, name: '' }, other] = values;
      if (other) {
        const names = values.map(({ name }) => name);
        throw mistake(path, headerLine, pickOne(names, wanted));
      }
      // Series lie side by side, or one under another with a column or a header to name each.
      const name = series === undefined ? column.name : (record[series]?.trim() ?? '');
      if (seen.size <= 10 || name === wanted) seen.add(name);
      if (wanted === undefined && seen.size > 1)
        throw mistake(path, line, pickOne([...seen], wanted));
      if (name !== (wanted ?? name)) continue;
      if (record.slice(width).some((cell) => cell.trim() !== '')) {
        const fix = 'Put quotes around a number that has a comma in it.';
        throw mistake(path, line, `there are more cells than the header has. ${fix}`);
      }
      const time = columns.time.map((index) => record[index]?.trim()).join(' ');
      const value = record[column.index]?.trim() ?? '';
      // Only where semicolons part the cells may 1.234 mean more than a thousand.
      if (delimiter !== ';' && value.includes('.') && !value.includes(','))
        conventions.decimal ??= '.';
      yield { line, time, value };
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // After its colon, the parser quotes the file.
    const [reason = ''] = error.message.split(':', 1);
    throw mistake(path, Number(error.lines), `this is not CSV. ${reason}.`);
  }
  if (wanted !== undefined && seen.size > 0 && !seen.has(wanted))
    throw mistake(path, headerLine, pickOne([...seen], wanted));
}

/** The sample, or what is ambiguous about it. */
function readSample(path: string, cells: Cells, conventions: Conventions): Sample | string {
  const [time, value] = [readTime(cells.time, conventions), readNumber(cells.value, conventions)];
  if (time === 'invalid') {
    const fix = 'Write it as 2026-12-31 03:07:00, or as Unix time.';
    throw mistake(path, cells.line, `${quote(cells.time)} is not a time. ${fix}`);
  }
  if (value === 'invalid') {
    const fix = 'Write it as the others are written, or leave it empty.';
    throw mistake(path, cells.line, `${quote(cells.value)} is not a number. ${fix}`);
  }
  if (time === 'ambiguous') {
    return `${quote(cells.time)} may have the day or the month first. Write dates as 2026-12-31.`;
  }
  if (value === 'ambiguous') {
    return `${quote(cells.value)} may have decimals or thousands. Write numbers as 1234.5, with commas between cells.`;
  }
  return { time, value };
}

/** Streams the rows of a CSV file's only series, or of the one that is named, oldest first. */
export async function* readSeries(path: string, wanted?: string): AsyncGenerator<Row> {
  const conventions: Conventions = { now: Date.now() };
  const waiting: Cells[] = [];
  let doubt = '';
  let row = 0;
  let latest = -Infinity;

  for await (const cells of readCells(path, conventions, wanted)) {
    waiting.push(cells);
    // This row may settle what an earlier one is waiting for.
    if (waiting.length > 1) readSample(path, cells, conventions);
    let done = 0;
    for (const each of waiting) {
      const sample = readSample(path, each, conventions);
      if (typeof sample === 'string') {
        doubt = sample;
        break;
      }
      // Local clocks go back by an hour each autumn.
      if (sample.time < latest - HOUR) {
        const fix = 'Sort the rows oldest first, and keep one series to a file.';
        throw mistake(path, each.line, `${quote(each.time)} is before an earlier row. ${fix}`);
      }
      latest = Math.max(latest, sample.time);
      done++;
      yield { row: row++, ...sample };
    }
    if (done > 0) waiting.splice(0, done);
    if (waiting.length > MAX_WAITING) break;
  }
  if (waiting[0]) throw mistake(path, waiting[0].line, doubt);
  if (row === 0) throw new UserError(`${path} has a header, but no rows.`);
}
