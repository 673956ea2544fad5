import { createHash } from 'node:crypto';
import { open, readdir, realpath, stat } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import picomatch from 'picomatch';
import { UserError } from '../../core/base/errors.ts';

const MAX_DEPTH = 8;
const MARK_BYTES = 1024;

export interface LogFile {
  /** Within the root, as the pattern matched it. */
  path: string;
  real: string;
  inode: string;
  size: number;
  modifiedAt: number;
}

/** Rotation removes files at any moment. */
function unlessGone(error: unknown): undefined {
  if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
  throw error;
}

/** The folder that log files are confined to. The config is in git, and must not reach other files. */
export async function realRoot(root: string | undefined): Promise<string> {
  const real = root === undefined ? undefined : await realpath(root).catch(unlessGone);
  if (real !== undefined && real !== sep) return real;
  throw new UserError('Set PULLCORD_LOG_ROOT to a folder that holds logs and nothing else.');
}

/** Nothing if it is gone or is no plain file. Throws if it leads out of the root. */
export async function fileAt(root: string, path: string): Promise<LogFile | undefined> {
  const real = await realpath(join(root, path)).catch(unlessGone);
  if (real === undefined) return undefined;
  if (!real.startsWith(root + sep))
    throw new UserError(`${path} leads out of PULLCORD_LOG_ROOT, so it is not read.`);
  const found = await stat(real, { bigint: true }).catch(unlessGone);
  if (!found?.isFile()) return undefined;
  const [size, modifiedAt] = [Number(found.size), Number(found.mtimeNs) / 1e6];
  return { path, real, inode: String(found.ino), size, modifiedAt };
}

export async function pathsMatching(root: string, pattern: string): Promise<string[]> {
  const { base, glob, isGlob } = picomatch.scan(pattern);
  if (!isGlob) return [pattern];
  const depth = glob.includes('**') ? MAX_DEPTH : glob.split('/').length;
  const matches = picomatch(pattern);
  return (await walk(root, base, depth)).filter((path) => matches(path)).sort();
}

/** The files in the folder that a file really is, or was, in. */
export async function filesBeside(root: string, real: string): Promise<LogFile[]> {
  const paths = await walk(root, relative(root, join(real, '..')), 1);
  const files = await Promise.all(paths.map((path) => fileAt(root, path).catch(() => undefined)));
  return files.filter((file) => file !== undefined);
}

async function walk(root: string, folder: string, depth: number): Promise<string[]> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(unlessGone);
  const paths: string[][] = [];
  for (const entry of entries ?? []) {
    const path = join(folder, entry.name);
    if (!entry.isDirectory()) paths.push([path]);
    else if (depth > 1) paths.push(await walk(root, path, depth - 1));
  }
  return paths.flat();
}

export async function readBytes({ real }: LogFile, from: number, to: number): Promise<Buffer> {
  const handle = await open(real);
  try {
    const length = Math.max(0, to - from);
    const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, from);
    return buffer.subarray(0, bytesRead);
  } finally {
    await handle.close();
  }
}

/** A file is known by the bytes before the cursor: copies keep them, and inodes are used again. */
export async function markAt(file: LogFile, offset: number): Promise<string> {
  const before = await readBytes(file, Math.max(0, offset - MARK_BYTES), offset);
  return createHash('sha256').update(before).digest('hex').slice(0, 16);
}
