import {
  access,
  constants,
  mkdir,
  open,
  readdir,
  readFile,
  rename,
  rm,
  statfs,
} from 'node:fs/promises';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { UserError } from '../../core/base/errors.ts';
import { itemsOf } from '../../core/base/json-bytes.ts';
import { sum, unique } from '../../core/base/lists.ts';
import { isMoreSevere, type Severity } from '../../core/base/severity.ts';
import type { Time } from '../../core/base/time.ts';
import type { RawNotification, Report } from '../../core/detect/intake.ts';
import { alertsIn, highestSeverityIn, unpack } from '../../core/detect/notification.ts';
import type { Log } from '../../ports/log.ts';
import type { Batch, Spool } from '../../ports/spool.ts';
import { writeWhole } from '../disk/write-whole.ts';

const DAMAGED = '.damaged';
const MIB = 1024 * 1024;

/** Bounds the memory that one look at a long backlog takes. */
const MAX_READ_BYTES = 8 * MIB;

/** A larger batch is cut into pieces before it is read, so that its filing can stop between any two. */
const PIECE = { alerts: 250, bytes: MIB };

// Filing alerts writes to the clone beside them. If they took the last byte, none could ever leave.
/** Limit: With less free space on the state folder's disk, alerts are answered 503. */
const RESERVE_BYTES = 64 * MIB;

/** Limit: With this many alerts in the spool, info alerts are answered 503, and their senders retry. Warnings have 10,000 more, and critical alerts 20,000. */
const SPOOL_ROOM = 100_000;

/** Bounds the spool while the forge is down. An empty one has room for the largest request. */
export const MAX_WAITING: Record<Severity, number> = {
  info: SPOOL_ROOM,
  warning: SPOOL_ROOM + 10_000,
  critical: SPOOL_ROOM + 20_000,
};

/** What a file's name says, so that the spool can be counted and chosen from without reading it. */
interface Entry {
  name: string;
  /** Names sort by it. A piece of a larger batch has that batch's, a dot, and its own number. */
  place: string;
  alerts: number;
  since: Time;
  severity: Severity;
  checksum: string;
}

const NAME = /^(\d{16}(?:\.\d+)?)-(\d+)-(\d+)(?:-(critical|warning|info))?-([\da-f]{8})\.batch$/;

function entryOf(name: string): Entry | undefined {
  // A name that gives no severity may hide any.
  const [, place, alerts, since, severity = 'critical', checksum = ''] = NAME.exec(name) ?? [];
  if (place === undefined) return undefined;
  const counted = { alerts: Number(alerts), since: Number(since) };
  return { name, place, ...counted, severity: severity as Severity, checksum };
}

function nameOf({ place, alerts, since, severity, checksum }: Omit<Entry, 'name'>): string {
  return `${place}-${alerts}-${Math.floor(since)}-${severity}-${checksum}.batch`;
}

function checksumOf(content: Buffer): string {
  return crc32(content).toString(16).padStart(8, '0');
}

/** No JSON text can hold this character, so a body needs no escaping. RFC 7464 parts texts the same way. */
const SEPARATOR = '\x1e';

/** The content is the items without their bodies, and then each body. */
function encode(
  place: string,
  items: (Report | RawNotification)[],
): { name: string; content: Buffer } {
  const bodies = items.flatMap((item) => ('body' in item ? item.body : []));
  const heads = items.map((item) => ('body' in item ? { ...item, body: '' } : item));
  const content = Buffer.from([JSON.stringify(heads), ...bodies].join(SEPARATOR));
  const name = nameOf({
    place,
    alerts: alertsIn(items),
    since: items.reduce((at, { receivedAt }) => Math.min(at, receivedAt), Infinity),
    severity: highestSeverityIn(items),
    checksum: checksumOf(content),
  });
  return { name, content };
}

/** One item at a time, so that a file of any size can be read in little more memory than its bytes. */
function* decode(content: Buffer): Generator<Report> {
  let start = 0;
  function nextText(): Buffer {
    const end = content.indexOf(SEPARATOR, start);
    const text = content.subarray(start, end < 0 ? undefined : end);
    start += text.length + 1;
    return text;
  }
  for (const head of itemsOf(nextText())) {
    const item = JSON.parse(head) as Report | RawNotification;
    yield* unpack('body' in item ? { ...item, body: nextText().toString() } : item);
  }
}

export interface SpoolOnDisk extends Spool {
  /** Throws, with the reason, if so many more alerts should be turned away. */
  checkRoom(alerts?: number, severity?: Severity): Promise<void>;
}

function entriesIn(names: string[]): Entry[] {
  return names.sort().flatMap((name) => entryOf(name) ?? []);
}

function* piecesOf(reports: Iterable<Report>): Generator<Report[]> {
  let [piece, bytes] = [[] as Report[], 0];
  for (const report of reports) {
    piece.push(report);
    bytes += JSON.stringify(report).length;
    if (piece.length < PIECE.alerts && bytes < PIECE.bytes) continue;
    yield piece;
    [piece, bytes] = [[], 0];
  }
  if (piece.length > 0) yield piece;
}

/**
 * One file for each batch, named so that they sort in the order that they came. A damaged file is
 * passed over. The process that drains the spool gives its `log`, and then also sets it aside.
 */
export async function openSpool(folder: string, log?: Log): Promise<SpoolOnDisk> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const entries = async (): Promise<Entry[]> => entriesIn(await readdir(folder));
  const atStart = await entries();
  let sequence = Number.parseInt(atStart.at(-1)?.place ?? '0', 10);

  // A spool that was left overfull must not keep out severe alerts until it has drained.
  const left = sum(atStart.map(({ alerts }) => alerts));
  let excess = left > MAX_WAITING.critical ? left - MAX_WAITING.info : 0;

  async function write(place: string, items: (Report | RawNotification)[]): Promise<string> {
    const { name, content } = encode(place, items);
    await writeWhole(join(folder, name), content, { mode: 0o600 });
    return name;
  }

  /** A file's content is on disk once it is written, but its name is not until this is done. */
  async function flushNames(): Promise<void> {
    const handle = await open(folder, 'r');
    await handle.sync().finally(() => handle.close());
  }

  /** After a crash part of the way through, the same pieces are written over those that are there. */
  async function cut({ name, place }: Entry, content: Buffer): Promise<Entry[]> {
    const names: string[] = [];
    for (const piece of piecesOf(decode(content)))
      names.push(await write(`${place}.${String(names.length).padStart(6, '0')}`, piece));
    await flushNames();
    await rm(join(folder, name), { force: true });
    return entriesIn(names);
  }

  async function read(
    entry: Entry,
  ): Promise<{ reports: Report[]; bytes: number } | { pieces: Entry[] } | undefined> {
    const path = join(folder, entry.name);
    try {
      const content = await readFile(path);
      const isLarge = entry.alerts > PIECE.alerts || content.length > PIECE.bytes;
      if (checksumOf(content) === entry.checksum)
        return isLarge && entry.alerts > 1 && !entry.place.includes('.')
          ? { pieces: await cut(entry, content) }
          : { reports: [...decode(content)], bytes: content.length };
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      // Another process may remove a batch between the listing and the reading.
      if (code === 'ENOENT') return undefined;
      // A notification that another version took must not hold up the alerts behind it either.
      if (code !== 'EIO' && !(error instanceof UserError)) throw error;
    }
    if (log) {
      await rename(path, path + DAMAGED);
      log.error({ file: path + DAMAGED }, 'a damaged spool file was set aside, with its alerts');
    }
    return undefined;
  }

  const spool: SpoolOnDisk = {
    async append(items) {
      if (items.length === 0) return;
      await write(String(++sequence).padStart(16, '0'), items);
      await flushNames();
    },
    async oldest(alerts, least = 'info') {
      const [line, seen, batches] = [await entries(), new Set<string>(), [] as Batch[]];
      let [room, bytes, ahead] = [alerts, 0, false];
      for (const [index, entry] of line.entries()) {
        if (room <= 0 || bytes > MAX_READ_BYTES) break;
        ahead ||= isMoreSevere(least, entry.severity);
        if (isMoreSevere(least, entry.severity) || seen.has(entry.name)) continue;
        seen.add(entry.name);
        const found = await read(entry);
        if (!found) continue;
        if ('pieces' in found) {
          line.splice(index + 1, 0, ...found.pieces);
          continue;
        }
        batches.push({ id: entry.name, reports: found.reports, ahead });
        room -= entry.alerts;
        bytes += found.bytes;
      }
      return batches;
    },
    async demote(id, severity) {
      const entry = entryOf(id);
      if (entry) await rename(join(folder, id), join(folder, nameOf({ ...entry, severity })));
    },
    async remove(ids) {
      await Promise.all(ids.map((id) => rm(join(folder, id), { force: true })));
    },
    async backlog() {
      const names = await readdir(folder);
      const waiting = names.flatMap((name) => entryOf(name) ?? []);
      const since = waiting.reduce((at, entry) => Math.min(at, entry.since), Infinity);
      return {
        alerts: sum(waiting.map(({ alerts }) => alerts)),
        since: waiting.length > 0 ? since : undefined,
        severities: unique(waiting.map(({ severity }) => severity)),
        damaged: names.filter((name) => name.endsWith(DAMAGED)).length,
      };
    },
    async checkRoom(more = 1, severity = 'critical') {
      const [{ bavail, blocks, bsize }, { alerts }] = await Promise.all([
        statfs(folder),
        spool.backlog(),
        access(folder, constants.W_OK),
      ]);
      if (bavail * bsize < Math.min(RESERVE_BYTES, (blocks * bsize) / 4))
        throw new Error(`The disk that holds ${folder} is full. Free some space, or enlarge it.`);
      excess = Math.min(excess, Math.max(0, alerts - MAX_WAITING.info));
      if (alerts - excess + more > MAX_WAITING[severity])
        throw new Error(`${alerts} alerts are already waiting to be recorded. Try again later.`);
    },
  };
  return spool;
}
