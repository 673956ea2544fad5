import { readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { journalFileIn, journalKey } from '../../../src/adapters/system/journal-file.ts';
import { journalledEnvironments, openJournalReader } from '../../../src/entry/journal.ts';
import { FORMAT } from '../../../src/runtime/journal/contents.ts';
import { toLine } from '../../../src/runtime/journal/packed.ts';
import { scratch } from '../../support/command-line.ts';

it('keeps lines for their owner alone, and adds none to a file that has gone', async () => {
  const folder = join(scratch(), 'state');
  const [file, path] = [journalFileIn(folder), join(folder, 'journal.log')];
  const read = async () => {
    const lines = [];
    for await (const line of file.read()) lines.push(line);
    return lines;
  };
  expect(await read()).toEqual([]);
  await file.replace(['old']);
  writeFileSync(`${path}.abc.partial`, 'left by a crash');
  await file.replace(['é'.repeat(70_000), 'b']);
  await file.append(['c']);
  expect(await read()).toEqual(['é'.repeat(70_000), 'b', 'c']);
  expect([readdirSync(folder), statSync(path).mode & 0o777]).toEqual([['journal.log'], 0o600]);
  rmSync(path);
  await expect(file.append(['d'])).rejects.toThrow('ENOENT');
});

it('makes one random key for processes that start together, unless a variable gives it', async () => {
  const state = scratch();
  const keys = await Promise.all([state, state, state, scratch()].map(journalKey));
  expect(new Set(keys).size).toBe(2);
  expect(statSync(join(state, 'journal-key')).mode & 0o777).toBe(0o600);
  vi.stubEnv('PULLCORD_JOURNAL_KEY', 'shared-by-the-replicas');
  expect(await journalKey(state)).toBe('shared-by-the-replicas');
  vi.stubEnv('PULLCORD_JOURNAL_KEY', 'short');
  await expect(journalKey(state)).rejects.toThrow('at least 16 characters');
});

it("gives a command the journal of its environment's run, and says how fresh that is", async () => {
  const state = scratch();
  await journalFileIn(join(state, 'environments/staging/only/reason')).replace(
    [{ header: { format: FORMAT, environment: 'staging' } }, { beat: { at: 7, keptFrom: 0 } }].map(
      toLine,
    ),
  );
  expect(await journalledEnvironments({ state })).toEqual(['staging']);
  expect(await openJournalReader({ state }, 'production')).toBeUndefined();
  const reader = await openJournalReader({ state }, 'staging');
  expect((await reader.coverage('shop')).until).toBe(7);
});
