import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { memorySpool } from '../../../src/adapters/memory/spool.ts';
import { runsIn, stateOfRun } from '../../../src/adapters/system/state-folder.ts';
import { spoolWriter } from '../../../src/adapters/webhooks/spool-writer.ts';
import { UserError } from '../../../src/core/base/errors.ts';
import { removePartials } from '../../../src/runtime/disk/write-whole.ts';
import { groupCommit } from '../../../src/runtime/spool/group-commit.ts';
import { MAX_WAITING, openSpool } from '../../../src/runtime/spool/spool.ts';
import { scratch } from '../../support/command-line.ts';

const batch = (number) => [
  { signal: { name: `é\n${number}`, severity: 'info' }, receivedAt: number },
];
const contents = async (spool, limit = 100) =>
  (await spool.oldest(limit)).map(({ reports }) => reports);

describe.each([
  ['in memory', async () => memorySpool()],
  ['on disk', () => openSpool(scratch())],
])('a spool %s', (_name, open) => {
  it('gives batches in the order that they came, until they are removed', async () => {
    const spool = await open();
    const batches = Array.from({ length: 12 }, (_, number) => batch(number));
    await Promise.all(batches.map((reports) => spool.append(reports)));
    expect(await contents(spool)).toEqual(batches);
    expect(await contents(spool, 2)).toEqual(batches.slice(0, 2));

    const ids = (await spool.oldest(10)).map(({ id }) => id);
    await spool.remove(ids);
    await spool.remove(ids);
    await spool.append(batch(12));
    expect(await contents(spool)).toEqual([10, 11, 12].map(batch));
  });

  it('gives grave batches ahead of the rest, and keeps the place of one that is demoted', async () => {
    const spool = await open();
    const grave = (number) => [{ signal: { severity: 'critical' }, receivedAt: number }];
    const batches = [grave(0), batch(1), [...batch(2), ...grave(2)], batch(3)];
    for (const reports of batches) await spool.append(reports);
    const found = await spool.oldest(9, 'warning');
    expect(found).toMatchObject([
      { reports: batches[0], ahead: false },
      { reports: batches[2], ahead: true },
    ]);
    for (const { id } of found) await spool.demote(id, 'info');
    expect(await spool.backlog()).toMatchObject({ alerts: 5, severities: ['info'] });
    expect(await contents(spool)).toEqual(batches);
  });
});

describe('requests that come together', () => {
  const sizeOf = (items) => items.length;

  it('share a write, up to a size, and none is answered before its own has ended', async () => {
    const [writes, answered] = [[], []];
    const append = groupCommit(
      { most: 3, sizeOf },
      (items) => new Promise((end) => writes.push({ items, end })),
    );
    const send = (...items) => void append(items).then(() => answered.push(...items));
    send(1);
    await setImmediate();
    [[2], [3, 4], [5]].forEach((items) => send(...items));
    for (const [index, done] of [[], [1], [1, 2, 3, 4]].entries()) {
      await setImmediate();
      expect(answered).toEqual(done);
      writes[index].end();
    }
    expect(writes.map(({ items }) => items)).toEqual([[1], [2, 3, 4], [5]]);
  });

  it('all fail when their write does, and those that come later do not', async () => {
    const write = vi.fn().mockRejectedValueOnce(new Error('full'));
    const append = groupCommit({ most: 2, sizeOf }, write);
    const results = await Promise.allSettled([append([1]), append([2]), append([3])]);
    expect(results.map(({ status }) => status)).toEqual(['rejected', 'rejected', 'fulfilled']);
  });
});

describe('the spool on disk', () => {
  it('gives a notification back as its reports, whatever its text holds', async () => {
    const spool = await openSpool(scratch());
    const alertsOf = (names) =>
      names.map((alertname) => ({
        status: 'firing',
        labels: { alertname },
        startsAt: '2026-03-10T03:00:00Z',
      }));
    const names = fc.array(fc.string({ unit: 'binary' }).map((name) => `${name}\x1e`));
    await fc.assert(
      fc.asyncProperty(names, names, async (...lists) => {
        const [first, second] = lists.map((list) => ({
          ...{ sender: 'alertmanager', receivedAt: 5, alerts: list.length },
          body: JSON.stringify({ alerts: alertsOf(list) }, null, '\t'),
        }));
        await spool.append([first, ...batch(7), second]);
        const [{ id, reports }] = await spool.oldest(1);
        expect(reports.map(({ signal }) => signal.name)).toEqual([
          ...lists[0],
          'é\n7',
          ...lists[1],
        ]);
        expect(await spool.backlog()).toMatchObject({ alerts: reports.length, since: 5 });
        await spool.remove([id]);
      }),
      { seed: 1, numRuns: 30 },
    );
  });

  it('outlives its process in order, private, and without what was half written', async () => {
    const folder = scratch();
    await (await openSpool(folder)).append(batch(1));
    const [name] = readdirSync(folder);
    expect(statSync(join(folder, name)).mode & 0o077).toBe(0);
    writeFileSync(join(folder, `${name}.12345`), '[{"sig');
    const spool = await openSpool(folder);
    await spool.append(batch(2));
    expect(await contents(spool)).toEqual([1, 2].map(batch));
  });

  it.each(['[{"sig', '', 'null', '[{}]'])('lets alerts past a file that holds %j', async (text) => {
    const [folder, log] = [scratch(), { error: vi.fn() }];
    const spool = await openSpool(folder, log);
    await spool.append(batch(1));
    await spool.append([...batch(3), ...batch(2)]);
    const names = readdirSync(folder);
    writeFileSync(join(folder, names[0]), text);

    expect(await contents(await openSpool(folder), 1)).toEqual([[...batch(3), ...batch(2)]]);
    expect(readdirSync(folder)).toEqual(names);
    expect(await contents(spool, 1)).toEqual([[...batch(3), ...batch(2)]]);
    const [[{ file }]] = log.error.mock.calls;
    expect(readFileSync(file, 'utf8')).toBe(text);
    expect(await spool.backlog()).toEqual({
      alerts: 2,
      since: 2,
      severities: ['info'],
      damaged: 1,
    });
  });

  it('cuts a large file that names no severity into pieces, in order and each at its own', async () => {
    const folder = scratch();
    const reports = Array.from({ length: 600 }, (_, number) => batch(number)[0]);
    reports[300].signal = { name: '"],\\', severity: 'critical' };
    const content = JSON.stringify(reports);
    const checksum = crc32(content).toString(16).padStart(8, '0');
    const leave = () =>
      writeFileSync(join(folder, `0000000000000007-600-0-${checksum}.batch`), content);
    leave();
    const spool = await openSpool(folder);
    await spool.append(batch(600));
    expect(await spool.oldest(1, 'critical')).toMatchObject([{ reports: reports.slice(250, 500) }]);
    // As if it had crashed before it removed the whole.
    leave();
    expect((await contents(spool, 1000)).flat()).toEqual([...reports, ...batch(600)]);
    expect(await spool.backlog()).toMatchObject({ alerts: 601 });
  });

  it('turns away what would overfill it, and noise first', async () => {
    const spool = await openSpool(scratch());
    const { append } = spoolWriter(spool, {}, { taken() {} }).spool;
    const send = (alerts, severity) =>
      append([{ sender: 'grafana', receivedAt: 1, alerts, severity, body: '' }]);
    await send(MAX_WAITING.info - 1, 'info');
    await expect(send(2, 'info')).rejects.toThrow('already waiting');
    await send(2, 'warning');
    await expect(send(MAX_WAITING.warning - MAX_WAITING.info, 'warning')).rejects.toThrow(
      'already',
    );
    await send(MAX_WAITING.warning - MAX_WAITING.info, 'critical');
    await expect(spool.checkRoom()).resolves.toBeUndefined();
  });

  it('has room for grave alerts although it was left overfull', async () => {
    const folder = scratch();
    writeFileSync(join(folder, '0000000000000001-400000-0-00000000.batch'), '');
    const spool = await openSpool(folder);
    await expect(spool.checkRoom(1, 'warning')).resolves.toBeUndefined();
    await expect(spool.checkRoom(1, 'info')).rejects.toThrow('400000 alerts');
    await expect(spool.checkRoom(MAX_WAITING.info)).rejects.toThrow('400000 alerts');
  });

  it('lets alerts past a notification that it cannot parse', async () => {
    const spool = await openSpool(scratch(), { error: vi.fn() });
    await spool.append([{ sender: 'grafana', receivedAt: 1, alerts: 1, body: '{"alerts":[1]}' }]);
    await spool.append(batch(2));
    expect(await contents(spool)).toEqual([batch(2)]);
    expect(await spool.backlog()).toMatchObject({ alerts: 1, damaged: 1 });
  });

  it('removes what a killed process left half written, and not what a live one is writing', async () => {
    const folder = scratch();
    for (const name of ['old.partial', 'young.partial']) writeFileSync(join(folder, name), '');
    utimesSync(join(folder, 'old.partial'), 0, 0);
    await removePartials(folder, Date.now());
    expect(readdirSync(folder)).toEqual(['young.partial']);
  });

  it('can be read by status while run drains it', async () => {
    const spool = await openSpool(scratch());
    await Promise.all(Array.from({ length: 20 }, (_, number) => spool.append(batch(number))));
    const ids = (await spool.oldest(20)).map(({ id }) => id);
    const [read] = await Promise.all([spool.oldest(20), spool.remove(ids)]);
    expect(read.length).toBeLessThan(20);
  });

  it('is kept apart for each environment, and status sees them all', async () => {
    const workspace = { state: scratch() };
    for (const [number, name] of [undefined, 'production', 'staging'].entries())
      await (await openSpool(join(stateOfRun(workspace, name), 'spool'))).append(batch(number));
    const held = await Promise.all((await runsIn(workspace)).map(({ spool }) => contents(spool)));
    expect(held).toEqual([[batch(0)], [batch(1)], [batch(2)]]);
    expect(() => stateOfRun(workspace, '../up')).toThrow(UserError);
  });
});
