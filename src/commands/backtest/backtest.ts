import type { Ending } from '../../core/base/detection.ts';
import { UserError } from '../../core/base/errors.ts';
import { count } from '../../core/base/text.ts';
import { formatDuration, formatTime, toInstant, type Time } from '../../core/base/time.ts';
import type { MetricOptions } from '../../core/metrics/bounds.ts';
import {
  MetricDetector,
  WARM_UP,
  WARM_UP_SAMPLES,
  type MetricDetection,
} from '../../core/metrics/detector.ts';
import { formatValue } from '../../core/metrics/measure.ts';
import { blocks, columns } from '../../present/style.ts';
import type { Answer } from '../shared/context.ts';
import { readSeries, type Row } from './series.ts';

interface Raised {
  row: number;
  at: Time;
  finding: MetricDetection;
  end?: { row: number; at: Time; ending: Ending };
}

interface Replay {
  raised: Raised[];
  rows: number;
  gaps: number;
  /** Rows no later than one before them. */
  skipped: number;
  warm: boolean;
}

export async function replay(series: AsyncIterable<Row>, options: MetricOptions): Promise<Replay> {
  const detector = new MetricDetector(options);
  const raised: Raised[] = [];
  let [rows, gaps, skipped, latest] = [0, 0, 0, -Infinity];
  for await (const { row, time, value } of series) {
    rows++;
    if (Number.isNaN(value)) gaps++;
    else if (time <= latest) skipped++;
    else latest = time;
    for (const change of detector.observe(time, value)) {
      const { at, finding } = change;
      if (change.change === 'began') raised.push({ row, at, finding });
      else {
        const begun = raised.findLast((each) => each.finding.reason === finding.reason);
        if (begun) begun.end = { row, at, ending: change.ending };
      }
    }
  }
  return { raised, rows, gaps, skipped, warm: detector.isWarm() };
}

function toRow({ row, at, finding, end }: Raised): string[] {
  const { reason, value, baseline, confidence, runsOutAt } = finding;
  return [
    String(row),
    formatTime(at),
    runsOutAt === undefined
      ? reason
      : `runs out in ${formatDuration(Math.round((runsOutAt - at) / 60_000) * 60_000)}`,
    formatValue(value, 'number'),
    formatValue(baseline, 'number'),
    confidence.toFixed(2),
    end ? `${end.ending} after ${formatDuration(end.at - at)}` : 'still open',
  ];
}

function toData({ row, at, finding, end }: Raised): object {
  const { startedAt, runsOutAt, ...facts } = finding;
  return {
    row,
    timestamp: toInstant(at),
    ...facts,
    startedAt: toInstant(startedAt),
    runsOutAt: runsOutAt === undefined ? undefined : toInstant(runsOutAt),
    end: end ? { row: end.row, timestamp: toInstant(end.at), ending: end.ending } : null,
  };
}

/** Where the golden-signal detector would have raised. */
export async function backtest(
  path: string,
  options: MetricOptions & { series?: string },
): Promise<Answer> {
  const series = readSeries(path, options.series);
  const { raised, rows, gaps, skipped, warm } = await replay(series, options);
  if (gaps === rows) throw new UserError(`The value column of ${path} has no numbers in it.`);
  const heading = ['ROW', 'TIME', 'FINDING', 'VALUE', 'BASELINE', 'CONFIDENCE', 'END'];
  const warnings = [
    !warm &&
      `Nothing was judged: the detector first learns from ${formatDuration(WARM_UP)} and ${WARM_UP_SAMPLES} samples.`,
    gaps > 0 && `Took ${count(gaps, 'row')} with no value as a gap.`,
    skipped > 0 &&
      `Skipped ${count(skipped, 'row')} whose time was no later than an earlier row's.`,
  ];
  return {
    text: blocks([
      raised.length > 0 && columns([heading, ...raised.map(toRow)]),
      `Raised ${count(raised.length, 'time')} in ${count(rows, 'row')} of ${options.kind}.`,
    ]),
    data: raised.map(toData),
    warning: warnings.filter(Boolean).join('\n') || undefined,
  };
}
