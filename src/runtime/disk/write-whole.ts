import { randomUUID } from 'node:crypto';
import { readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { HOUR, type Time } from '../../core/base/time.ts';

/**
 * Leaves all of `data` at `path`, or leaves `path` as it was. The write-file-atomic package will
 * not do: on a full disk it takes a short write for a whole one.
 */
export async function writeWhole(
  path: string,
  data: string | Uint8Array | Iterable<string>,
  { mode, flush = true }: { mode?: number; flush?: boolean } = {},
): Promise<void> {
  const partial = `${path}.${randomUUID().slice(0, 8)}.partial`;
  try {
    await writeFile(partial, data, { mode, flush });
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw error;
  }
}

/** Removes what a killed process left. A young one may be another process's, and still being written. */
export async function removePartials(folder: string, now: Time): Promise<void> {
  for (const name of (await readdir(folder)).filter((each) => each.endsWith('.partial'))) {
    const { mtimeMs = Infinity } = (await stat(join(folder, name)).catch(() => undefined)) ?? {};
    if (mtimeMs < now - HOUR) await rm(join(folder, name), { force: true });
  }
}
