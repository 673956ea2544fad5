import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { LocalState } from '../../ports/local-state.ts';
import { writeWhole } from '../../runtime/disk/write-whole.ts';

/** One JSON file for each name. One that is missing or damaged reads as nothing. */
export function stateOnDisk(folder: string): LocalState {
  const pathOf = (name: string): string => join(folder, `${encodeURIComponent(name)}.json`);
  return {
    async load(name) {
      try {
        return JSON.parse(await readFile(pathOf(name), 'utf8')) as unknown;
      } catch (error) {
        if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === 'ENOENT')
          return undefined;
        throw error;
      }
    },
    async save(name, value) {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeWhole(pathOf(name), JSON.stringify(value), { mode: 0o600 });
    },
  };
}
