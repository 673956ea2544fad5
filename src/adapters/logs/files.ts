import { messageOf } from '../../core/base/errors.ts';
import { MINUTE, type Duration, type Time } from '../../core/base/time.ts';
import { MAX_RAW_LENGTH } from '../../core/logs/line.ts';
import type { LogBatch, LogStream, Origin } from '../../ports/log-stream.ts';
import { fileAt, filesBeside, markAt, pathsMatching, readBytes, realRoot } from './folder.ts';
import type { LogFile } from './folder.ts';

/** Limit: How many log files one source reads. It reports a failure for the rest. */
const MAX_FILES = 1000;
const BATCH_BYTES = 4 * 1024 * 1024;
/** A longer backlog says little about the present, and is skipped. */
const MAX_BACKLOG = 256 * 1024 * 1024;
/** A program goes on writing to a renamed file until it is told to open the new one. */
const LINGER: Duration = 5 * MINUTE;
/** What logrotate and the kubelet add to a name. A compressed file has more after it. */
const ROTATED = /^[._-][\d._-]+$/;

/** How far one file has been read, under whatever name it now has. */
interface Tail {
  /** The path that the lines were written to. */
  stream: string;
  file: LogFile;
  offset: number;
  mark: string;
  /** The start of the line at `offset` has been given already, or was skipped. */
  midLine?: boolean;
  grewAt: Time;
  /** The latest change seen in any of the stream's files. One changed since then is a new rotation. */
  knownUpTo?: number;
}

/** One read of all the files. */
interface Pass {
  root: string;
  now: Time;
  batch: LogBatch & { gaps: Origin[] };
}

/** The kubelet names a log's folder, and a link to the log, after the pod. */
function originOf(path: string): Origin {
  const groups = (
    /(?:^|\/)(?<namespace>[^/_]+)_(?<pod>[^/_]+)_[\da-f-]{32,36}\/[^/]+\/\d+\.log/.exec(path) ??
    /(?:^|\/)(?<pod>[^/_]+)_(?<namespace>[^/_]+)_[^/_]+-[\da-f]{64}\.log$/.exec(path)
  )?.groups;
  return groups ? { ...groups } : { service: /([^/.]+)[^/]*$/.exec(path)?.[1] ?? '' };
}

async function tailAt(stream: string, file: LogFile, offset: number, now: Time): Promise<Tail> {
  const midLine = offset > 0 && (await readBytes(file, offset - 1, offset))[0] !== 0x0a;
  return { stream, file, offset, mark: await markAt(file, offset), midLine, grewAt: now };
}

async function continues({ offset, mark, file: was }: Tail, file: LogFile): Promise<boolean> {
  if (offset === 0) return file.inode === was.inode;
  return file.size >= offset && (await markAt(file, offset)) === mark;
}

/** The tails that go on from one: itself, where it now is, and any file rotated after it. */
async function follow({ root, batch, now }: Pass, tail: Tail): Promise<Tail[]> {
  const { real, inode, path, modifiedAt } = tail.file;
  const present = await fileAt(root, path);
  const stayed = present?.inode === inode && (await continues(tail, present));
  // With nothing read yet, nothing shows whether it was filled, copied and emptied meanwhile.
  if (stayed && (tail.offset > 0 || present.modifiedAt === modifiedAt))
    return [{ ...tail, file: present }];

  const beside = await filesBeside(root, real);
  const rotated = beside
    .filter((file) => file.real.startsWith(real) && ROTATED.test(file.real.slice(real.length)))
    .sort((a, b) => a.modifiedAt - b.modifiedAt);
  const renamed = beside.filter((file) => file.inode === inode);
  let moved: LogFile | undefined;
  for (const file of [...renamed, ...rotated.toReversed(), ...(present ? [present] : [])])
    if (!moved && (await continues(tail, file))) moved = file;

  // A file that was removed with its pod, or by age after a rotation, had no more to give.
  if (!moved && present && path === tail.stream) batch.gaps.push(originOf(path));
  const tails = moved ? [{ ...tail, file: moved, grewAt: now }] : [];
  const known = Math.max(tail.knownUpTo ?? 0, moved && !stayed ? moved.modifiedAt : modifiedAt);
  for (const file of rotated)
    if (file !== moved && file.modifiedAt > known)
      tails.push(await tailAt(tail.stream, file, 0, now));
  return tails;
}

/** Gives whole lines only, unless the file is `finished` and the last one will never be. */
async function advance(tail: Tail, bytes: number, finished: boolean, now: Time): Promise<string[]> {
  const { file, offset } = tail;
  const chunk = await readBytes(file, offset, Math.min(file.size, offset + bytes));
  // It was rotated since it was looked at, and the next read will find where to.
  if ((await markAt(file, offset)) !== tail.mark) return [];
  const whole = chunk.lastIndexOf(0x0a) + 1;
  const endless = whole === 0 && chunk.length >= MAX_RAW_LENGTH;
  const taken = finished || endless ? chunk.length : whole;
  if (taken === 0) return [];

  const lines = new TextDecoder().decode(chunk.subarray(0, taken)).split(/\r?\n/);
  if (lines.at(-1) === '') lines.pop();
  if (tail.midLine) lines.shift();
  const mark = await markAt(file, offset + taken);
  Object.assign(tail, { offset: offset + taken, mark, midLine: endless, grewAt: now });
  return lines;
}

function fail(batch: LogBatch, path: string, error: unknown): undefined {
  batch.failures.push({ reason: messageOf(error), origin: originOf(path) });
}

/** By real path. With no cursor, this is the first read, and what the files hold already is passed over. */
async function locateTails(
  pass: Pass,
  cursor: Tail[] | undefined,
  files: LogFile[],
): Promise<Map<string, Tail>> {
  const { batch, now } = pass;
  const tails = new Map<string, Tail>();
  for (const tail of cursor ?? []) {
    const followed = await follow(pass, tail).catch((error: unknown) => {
      fail(batch, tail.stream, error);
      // It keeps its place, with nothing to read.
      return [{ ...tail, file: { ...tail.file, size: tail.offset } }];
    });
    for (const next of followed)
      if (next.offset >= (tails.get(next.file.real)?.offset ?? 0)) tails.set(next.file.real, next);
  }
  for (const file of files.filter(({ real }) => !tails.has(real))) {
    await tailAt(file.path, file, cursor ? 0 : file.size, now).then(
      (tail) => tails.set(file.real, tail),
      (error: unknown) => fail(batch, file.path, error),
    );
  }
  const latest = new Map<string, number>();
  for (const { stream, file, knownUpTo = 0 } of tails.values())
    latest.set(stream, Math.max(latest.get(stream) ?? 0, knownUpTo, file.modifiedAt));
  for (const tail of tails.values()) tail.knownUpTo = latest.get(tail.stream);
  return tails;
}

/** Fills the batch, and lets go of rotated files that have gone quiet. */
async function readTails(pass: Pass, tails: Map<string, Tail>, files: LogFile[]): Promise<void> {
  const { batch, now } = pass;
  const wanted = new Set(files.map(({ real }) => real));
  let room = BATCH_BYTES;
  for (const [real, tail] of tails) {
    const { stream, file, offset } = tail;
    const [backlog, origin] = [file.size - offset, originOf(stream)];
    const finished = !wanted.has(real) && now >= tail.grewAt + LINGER && backlog <= room;
    try {
      if (backlog > MAX_BACKLOG) {
        tails.set(real, await tailAt(stream, file, file.size, now));
        batch.gaps.push(origin);
      } else if (backlog > 0) {
        for (const text of await advance(tail, room, finished, now))
          batch.lines.push({ text, stream, origin });
        batch.more = backlog > room;
        room -= tail.offset - offset;
      }
    } catch (error) {
      fail(batch, stream, error);
    }
    if (finished) tails.delete(real);
    if (batch.more) return;
  }
}

async function filesMatching({ root, batch }: Pass, patterns: string[]): Promise<LogFile[]> {
  const files = new Map<string, LogFile>();
  for (const pattern of patterns) {
    const [paths, failures] = [await pathsMatching(root, pattern), batch.failures.length];
    let found = false;
    for (const path of paths.slice(0, MAX_FILES)) {
      const file = await fileAt(root, path).catch((error: unknown) => fail(batch, path, error));
      if (file && files.size < MAX_FILES) files.set(file.real, file);
      found ||= file !== undefined;
    }
    if (!found && batch.failures.length === failures)
      batch.failures.push({ reason: `No file matches ${pattern}.` });
  }
  if (files.size >= MAX_FILES)
    batch.failures.push({ reason: `No more than ${MAX_FILES} files are read.` });
  return [...files.values()];
}

/** Follows files through rotation, by rename or by copy and truncate. */
export function fileStream(
  root: string | undefined,
  patterns: string[],
  saved: unknown,
): LogStream {
  let cursor = saved as Tail[] | undefined;

  return {
    async read(now) {
      const batch: Pass['batch'] = { lines: [], more: false, late: 0, gaps: [], failures: [] };
      const pass = { root: await realRoot(root), now, batch };
      const files = await filesMatching(pass, patterns);
      const tails = await locateTails(pass, cursor, files);
      await readTails(pass, tails, files);
      cursor = [...tails.values()];
      return batch.more ? batch : { ...batch, upTo: now };
    },
    cursor: () => structuredClone(cursor),
  };
}
