import { expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';

export const numbered = (length, from = 0) => Array.from({ length }, (_, n) => `line ${from + n}`);

/** Opens the stream, and makes its first read. */
export async function reading(log) {
  const reader = {
    ...log,
    stream: log.open(undefined),
    restart: () => (reader.stream = log.open(JSON.parse(JSON.stringify(reader.stream.cursor())))),
    /** Every batch up to the present, as one. */
    async read() {
      const [all, now] = [{ lines: [], late: 0, gaps: [], failures: [] }, await log.tick()];
      for (let more = true; more;) {
        const batch = await reader.stream.read(now);
        for (const key of ['lines', 'gaps', 'failures']) all[key] = all[key].concat(batch[key]);
        [all.late, all.upTo, more] = [all.late + batch.late, batch.upTo, batch.more];
      }
      return { ...all, now, texts: all.lines.map(({ text }) => text) };
    },
  };
  reader.first = await reader.read();
  return reader;
}

/**
 * What every log reader must do. `connect` gives a new log, with:
 * - `open(cursor)`, which gives a stream, and `origin`, some of what its lines say of themselves;
 * - `write(texts)`, which resolves once they can be read;
 * - `tick()`, which gives a time after all that was written, and no later than what will be.
 */
export function logStreamContract(connect, test = it) {
  test('gives each line once and in order, from its first read on', async () => {
    const log = await connect();
    await log.write(['from before']);
    const reader = await reading(log);
    expect(reader.first.texts).toEqual([]);

    await log.write(['one', 'zwei, drei: café ☕']);
    const batch = await reader.read();
    expect(batch).toMatchObject({ late: 0, gaps: [], failures: [], upTo: batch.now });
    expect(batch.texts).toEqual(['one', 'zwei, drei: café ☕']);
    expect(batch.lines[0].origin).toMatchObject(log.origin);
    expect(batch.lines[0].stream).toBe(batch.lines[1].stream);
    expect((await reader.read()).texts).toEqual([]);
  });

  test('keeps lines that say the same, and the indent of a stack trace', async () => {
    const reader = await reading(await connect());
    const texts = ['again', 'again', '\tat Main.run(Main.java:1)'];
    for (let round = 0; round < 2; round++) {
      await reader.write(texts);
      expect((await reader.read()).texts).toEqual(texts);
    }
  });

  test('goes on from its cursor after a restart, with nothing lost or repeated', async () => {
    const reader = await reading(await connect());
    await reader.write(numbered(35));
    expect((await reader.read()).texts).toEqual(numbered(35));
    await reader.write(numbered(35, 35));
    reader.restart();
    expect((await reader.read()).texts).toEqual(numbered(35, 35));
  });
}

/**
 * And what a reader of a store must, with pages of ten lines and an overlap of a minute. Its log
 * also has `pass(duration)`, and `writeAt(nanoseconds, texts)`, which gives them all one timestamp.
 */
export function logStoreContract(connect) {
  const nanoseconds = (time) => BigInt(time) * 1_000_000n;
  logStreamContract(connect);

  it('reads on when a page ends inside one timestamp', async () => {
    const reader = await reading(await connect());
    const at = nanoseconds(reader.first.now) + 1n;
    for (let step = 0; step < 4; step++)
      await reader.writeAt(at + BigInt(step), numbered(7, 7 * step));
    expect((await reader.read()).texts.toSorted()).toEqual(numbered(28).toSorted());
  });

  it('reads a line that arrives within the overlap, and counts one that arrives behind it, once', async () => {
    const reader = await reading(await connect());
    const minute = Math.ceil(reader.first.now / MINUTE) * MINUTE + MINUTE;
    await reader.writeAt(nanoseconds(minute), ['on the minute']);
    await reader.writeAt(nanoseconds(minute) + 1n, ['just after']);
    reader.pass(5 * MINUTE);
    const { now, texts } = await reader.read();
    expect(texts).toEqual(['on the minute', 'just after']);

    await reader.writeAt(nanoseconds(now - 50 * SECOND), ['a little late']);
    await reader.writeAt(nanoseconds(now - 2 * MINUTE), ['too late', 'and so is this']);
    reader.restart();
    reader.pass(10 * MINUTE);
    expect(await reader.read()).toMatchObject({ texts: ['a little late'], late: 2, failures: [] });
    reader.pass(10 * MINUTE);
    expect(await reader.read()).toMatchObject({ texts: [], late: 0, failures: [] });
  });

  it('skips to the present after hours away, and says so', async () => {
    const reader = await reading(await connect());
    await reader.write(['long ago']);
    reader.pass(3 * HOUR);
    expect(await reader.read()).toMatchObject({ texts: [], gaps: ['everywhere'] });
    await reader.write(['now']);
    expect(await reader.read()).toMatchObject({ texts: ['now'], gaps: [] });
  });
}
