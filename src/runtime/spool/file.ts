import { crc32 } from 'node:zlib';
import { itemsOf } from '../../core/base/json-bytes.ts';
import type { Severity } from '../../core/base/severity.ts';
import type { Time } from '../../core/base/time.ts';
import type { RawNotification, Report } from '../../core/detect/intake.ts';
import { alertsIn, highestSeverityIn, unpack } from '../../core/detect/notification.ts';

/** What a file's name says, so that the spool can be counted and chosen from without reading it. */
export interface Entry {
  name: string;
  /** Names sort by it. A piece of a larger batch has that batch's, a dot, and its own number. */
  place: string;
  alerts: number;
  since: Time;
  severity: Severity;
  checksum: string;
}

const NAME = /^(\d{16}(?:\.\d+)?)-(\d+)-(\d+)(?:-(critical|warning|info))?-([\da-f]{8})\.batch$/;

export function entryOf(name: string): Entry | undefined {
  // A name that gives no severity may hide any.
  const [, place, alerts, since, severity = 'critical', checksum = ''] = NAME.exec(name) ?? [];
  if (place === undefined) return undefined;
  const counted = { alerts: Number(alerts), since: Number(since) };
  return { name, place, ...counted, severity: severity as Severity, checksum };
}

export function nameOf({ place, alerts, since, severity, checksum }: Omit<Entry, 'name'>): string {
  return `${place}-${alerts}-${Math.floor(since)}-${severity}-${checksum}.batch`;
}

export function checksumOf(content: Buffer): string {
  return crc32(content).toString(16).padStart(8, '0');
}

/** No JSON text can hold this character, so a body needs no escaping. RFC 7464 parts texts the same way. */
const SEPARATOR = '\x1e';

/** The content is the items without their bodies, and then each body. */
export function encode(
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
export function* decode(content: Buffer): Generator<Report> {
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
