import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { readSeries } from '../../../src/commands/backtest/series.ts';
import { patterns } from '../../../src/commands/patterns.ts';
import { scratch } from '../../support/command-line.ts';

function file(content) {
  const path = join(scratch(), 'data');
  writeFileSync(path, content);
  return path;
}

async function read(content, series) {
  const rows = [];
  for await (const { time, value } of readSeries(file(content), series)) rows.push([time, value]);
  return rows;
}

const [FOUR, FIVE] = [4, 5].map((hour) => Date.UTC(2026, 0, 8, hour));
const [AT_FOUR, AT_FIVE] = ['2026-01-08 04:00:00', '2026-01-08 05:00:00'];
const ROWS = [
  [FOUR, 0.95],
  [FIVE, 1200],
];

describe('a time with no separators', () => {
  it.each([
    ...['2026010804', '202601080400', '20260108040000', '20260108040000000'],
    ...['20260108T040000Z', '20260108T0500+0100', '20260108 04:00', '20260108-0400'],
    ...[FOUR / 1000, FOUR, FOUR * 1e6].map(String),
  ])('is read as the date that it spells, or else as Unix time: %s', async (time) => {
    expect(await read(`timestamp,value\n${time},1`)).toEqual([[FOUR, 1]]);
  });

  it.each(['2026023004', '202602300400', '2601080400', '260108040000'])(
    'is refused where neither reading is likely: %s',
    (time) => expect(read(`timestamp,value\n${time},1`)).rejects.toThrow('is not a time'),
  );
});

describe("a dashboard's export", () => {
  it.each([
    ['formatted', `\ufeff"Time","p95 cart"\r\n${AT_FOUR},950 ms\r\n${AT_FIVE},20 mins\r\n`],
    ['raw', `sep=,\r\n"Time","{pod=""a"", job=""b""}"\r\n${FOUR},0.95\r\n${FIVE},1200\r\n\r\n`],
    ['in rates', `"Time","200"\n${AT_FOUR},0.95 req/s\n${AT_FIVE},1.20K req/s`],
    ['in short', `"Time","Value #A"\n${AT_FOUR},0.950\n${AT_FIVE},1.20 K`],
    ['as rows', `Series;Time;Value\n"a";"${AT_FOUR}";0.95\n"a";"${AT_FIVE}";1200`],
    ['with its date apart', 'Date,Time,load\n2026-01-08,04:00,0.95\n2026-01-08,05:00,1200'],
    ['under a title', `Date,2026-01-09\nTime,p95\n${AT_FOUR},0.95\n${AT_FIVE},1200`],
    ['for Excel', Buffer.from(`\ufeff"Time"\t"a"\r\n${FOUR}\t0.95\r\n${FIVE}\t1200`, 'utf16le')],
  ])('is read when it is %s', async (_, content) => {
    expect(await read(content)).toEqual(ROWS);
  });

  it('keeps bytes in scale, and refuses a second kind of unit', async () => {
    const rows = await read(`Time,heap\n${AT_FOUR},512 MiB\n${AT_FIVE},1.5 GiB`);
    expect(rows.map(([, value]) => value / 2 ** 20)).toEqual([512, 1536]);
    await expect(read(`Time,a\n${AT_FOUR},950 ms\n${AT_FIVE},12`)).rejects.toThrow('line 3');
  });

  it.each([
    ['side by side', `"Time","web","cart"\n${AT_FOUR},1,0.95\n${AT_FIVE},,1200`],
    ['in rows', `Series;Time;Value\nweb;${FOUR};1\ncart;${FOUR};0.95\ncart;${FIVE};1200`],
    ['in blocks', `Time,web\n${FOUR},1\n\nTime,cart\n${FOUR},0.95\n${FIVE},1200`],
  ])('with series %s gives the one that is named, and never a mixture', async (_, content) => {
    expect(await read(content, 'cart')).toEqual(ROWS);
    await expect(read(content)).rejects.toThrow('several series: "web", "cart". Name one');
    await expect(read(content, 'db')).rejects.toThrow('no series is named "db"');
  });
});

describe('bytes that are not text', () => {
  const text = `timestamp,value\n${AT_FOUR},1\n`.repeat(200);
  const noise = createHash('shake256', { outputLength: 3000 }).digest();
  const PRINTABLE = /^[ -~\n]+$/;

  it.each([
    ['is compressed. Unpack it with gunzip', gzipSync(text)],
    ['is a zip file or a workbook', Buffer.concat([Buffer.from('504b0304', 'hex'), noise])],
    ['is not UTF-8 text', noise],
  ])('are refused and never printed: %s', async (message, content) => {
    for (const command of [read, (bytes) => patterns(file(bytes))]) {
      const error = await command(content).catch((thrown) => thrown);
      expect(error.message).toContain(message);
      expect(error.message).toMatch(PRINTABLE);
    }
  });

  it('are not printed when they follow text', async () => {
    const content = Buffer.concat([Buffer.from(text), noise]);
    expect((await read(content).catch((thrown) => thrown)).message).toMatch(PRINTABLE);
    expect((await patterns(file(content))).text).toMatch(PRINTABLE);
  });
});
