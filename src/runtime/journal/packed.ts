import { crc32, deflateRawSync, inflateRawSync } from 'node:zlib';

/** A value, compressed. A large cluster's objects would otherwise take several times Pullcord's own memory. */
export type Packed<T> = string & { readonly holds?: T };

// Small buffers come from Node's pool, and leave less for the collector.
const OPTIONS = { chunkSize: 2048 };

export function pack<T>(value: T): Packed<T> {
  return deflateRawSync(JSON.stringify(value), OPTIONS).toString('base64');
}

export function unpack<T>(packed: Packed<T>): T {
  return JSON.parse(inflateRawSync(Buffer.from(packed, 'base64'), OPTIONS).toString()) as T;
}

const SUM_LENGTH = 8;

function sumOf(json: string): string {
  return crc32(json).toString(16).padStart(SUM_LENGTH, '0');
}

export function toLine(value: object): string {
  const json = JSON.stringify(value);
  return `${sumOf(json)} ${json}`;
}

/** Nothing, for a line that is damaged or cut short. */
export function fromLine(line: string): unknown {
  const json = line.slice(SUM_LENGTH + 1);
  return json !== '' && line.startsWith(sumOf(json)) ? JSON.parse(json) : undefined;
}
