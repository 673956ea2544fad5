import { stripVTControlCharacters } from 'node:util';
import { isObject } from '../base/json.ts';
import { readFields } from './fields.ts';

/** Limit: A longer log line is cut. */
export const MAX_RAW_LENGTH = 65_536;

export interface Line {
  /** What is left to mine. */
  text: string;
  /** Whether the program gave it a timestamp or fields, so that it surely starts an entry. */
  headed: boolean;
  /** The leading timestamp or the time field, as it was written. */
  timestamp?: string;
}

const CLOCK = String.raw`\d\d:\d\d:\d\d(?:[.,:]\d{1,9})?`;
const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)';
const TIMESTAMP = new RegExp(
  String.raw`^\[?((?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[T ]|\d\d-\d\d |(?:[A-Z][a-z]{2} )?${MONTH} +\d\d? )?${CLOCK}(?:Z| ?[+-]\d\d:?\d\d| \d{4}(?=\]))?)\]?(?: |\t|$)`,
);
/** What a container runtime puts before every line, those of a stack trace included. */
const RUNTIME = /^(\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-]\d\d:\d\d)) (?:stdout|stderr) [FP](?: |$)/;
/** The same message from another host is the same message. */
const SYSLOG_HOST = /^[\w.-]+ (?=[\w./()-]+(?:\[\d+\])?: )(?<![A-Z]{4} )/;
const KLOG = new RegExp(String.raw`^([IWEF])(\d{4} ${CLOCK}) +\d+ \S+\] `);
const KLOG_LEVELS: Record<string, string> = { I: 'INFO', W: 'WARN', E: 'ERROR', F: 'FATAL' };
const LOGFMT_START = /^(?:time|ts|t|timestamp|level|lvl|msg|logger|caller)=/;
const LOGFMT_FIELD = /(?:^| )([\w.@]+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))/g;

/** Takes off what wraps a message: colours, a runtime's prefix, a timestamp, JSON or logfmt. */
export function readLine(raw: string): Line {
  const text = uncoloured(raw.slice(0, MAX_RAW_LENGTH));
  const runtime = RUNTIME.exec(text);
  if (runtime) return { timestamp: runtime[1], ...readContent(text.slice(runtime[0].length)) };
  const fields = parseObject(text);
  if (typeof fields?.log === 'string' && typeof fields.stream === 'string') {
    // Docker's json-file driver.
    const timestamp = typeof fields.time === 'string' ? fields.time : undefined;
    return { timestamp, ...readContent(uncoloured(fields.log).trimEnd()) };
  }
  return fields ? readRecord(fields, text) : readContent(text);
}

function uncoloured(text: string): string {
  return text.includes('\u001b') ? stripVTControlCharacters(text) : text;
}

function readContent(text: string): Line {
  const klog = KLOG.exec(text);
  if (klog) {
    const level = KLOG_LEVELS[klog[1] ?? ''] ?? '';
    return { text: `${level} ${text.slice(klog[0].length)}`, headed: true, timestamp: klog[2] };
  }
  const stamp = TIMESTAMP.exec(text);
  const rest = stamp ? text.slice(stamp[0].length) : text;
  const fields = parseObject(rest) ?? parseLogfmt(rest);
  if (fields) return { ...readRecord(fields, rest), ...(stamp && { timestamp: stamp[1] }) };
  if (!stamp) return { text, headed: false };
  const message = /^[A-Z]/.test(text) ? rest.replace(SYSLOG_HOST, '') : rest;
  return { text: message, headed: true, timestamp: stamp[1] };
}

function parseObject(text: string): Record<string, unknown> | undefined {
  if (!text.startsWith('{')) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function parseLogfmt(text: string): Record<string, unknown> | undefined {
  if (!LOGFMT_START.test(text)) return undefined;
  const fields = Object.fromEntries(
    [...text.matchAll(LOGFMT_FIELD)].map(([, key = '', quoted, bare]) => [key, quoted ?? bare]),
  );
  return 'msg' in fields || 'message' in fields ? fields : undefined;
}

/** A record with no message is mined whole. */
function readRecord(fields: Record<string, unknown>, whole: string): Line {
  const { text = whole, timestamp } = readFields(fields);
  return { text, headed: true, timestamp };
}
