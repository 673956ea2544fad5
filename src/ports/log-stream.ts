import type { Time } from '../core/base/time.ts';

/** Where a line came from, as an alert's labels would say it: `namespace`, `pod`, `app` and so on. */
export type Origin = Record<string, string>;

export interface LogLine {
  /** Not redacted. */
  text: string;
  /** Lines of one stream come in order, so a stack trace can be joined. */
  stream: string;
  origin: Origin;
}

export interface LogBatch {
  lines: LogLine[];
  /** Everything before this time has now been given. Left out, it is not known. */
  upTo?: Time;
  /** Whether more can be read at once. */
  more: boolean;
  /** Lines that were found to have come too late to be read. */
  late: number;
  /** Where an unknown number of lines can no longer be read. */
  gaps: Origin[] | 'everywhere';
  /** What could not be read this time, and will be tried again. Its silence means nothing. */
  failures: { reason: string; origin?: Origin }[];
}

/** Gives each line that is written after its first read, once. A batch is of bounded size. */
export interface LogStream {
  /** After a throw, it can be called again and loses nothing. */
  read(now: Time): Promise<LogBatch>;
  /** Plain JSON. A stream that is opened with it goes on after the last batch. */
  cursor(): unknown;
}
