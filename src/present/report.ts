import { sum } from '../core/base/lists.ts';
import { count, truncate } from '../core/base/text.ts';
import { formatDuration, formatTime } from '../core/base/time.ts';
import type { Report, Spread } from '../core/learn/report.ts';
import { blocks, columns, list, type Style } from './style.ts';

/** A share is drawn as a bar where there is room for one. */
export type Cell = string | { part: number; whole: number };

export interface Section {
  title: string;
  /** Said when there are no rows. */
  empty: string;
  /** Left out where the rows are sentences, which no table can hold on a narrow screen. */
  head?: string[];
  rows: Cell[][];
}

export function cellText(cell: Cell): string {
  if (typeof cell === 'string') return cell;
  return cell.whole === 0
    ? 'unmeasured'
    : `${Math.round((100 * cell.part) / cell.whole)}% (${cell.part} of ${cell.whole})`;
}

function spreadRow(name: string, { count, median, slowest }: Spread): Cell[] {
  const shown = (time: Spread['median']): string =>
    time === null ? 'unmeasured' : formatDuration(time);
  return [name, shown(median), shown(slowest), String(count)];
}

function whatChanged({ recovered, changed }: Report['shadow'][number]): string {
  if (!recovered) return 'No recovery has been seen.';
  if (!changed) return 'What changed before it recovered could not be read.';
  return changed.length > 0
    ? `Before it recovered: ${changed.join('; ')}.`
    : 'It recovered with no change to that workload.';
}

export function reportSpan({ from, to, service, incidents }: Report): string {
  const { total, open, byOthers } = incidents;
  const others =
    byOthers > 0 ? ` ${byOthers} recovered after a change that Pullcord did not make.` : '';
  return `${count(total, 'incident')}${service === undefined ? '' : ` on ${service}`} from ${formatTime(from)} to ${formatTime(to)}, ${open} still open.${others}`;
}

/** The terminal and the page show the same sections. */
export function sectionsOf(report: Report): Section[] {
  const { times, actions, declines, confidence, predictions, models, shadow, gaps } = report;
  const judged = predictions.match + predictions.partial + predictions.deviation;
  const declined = sum(declines.map(({ count }) => count));
  const verdicts = judged === 0 ? [] : Object.entries(predictions);
  return [
    {
      title: 'Time',
      empty: '',
      head: ['From', 'Median', 'Slowest', 'Of'],
      rows: [
        spreadRow('alert to proposal', times.propose),
        spreadRow('proposal to merge', times.approve),
        spreadRow('alert to recovery', times.recover),
      ],
    },
    {
      title: 'Actions',
      empty: 'None was proposed.',
      head: ['Action', 'Proposed', 'Worked', 'Undone'],
      rows: actions.map(({ action, proposed, ran, judged, worked, undone }) => [
        action,
        String(proposed),
        { part: worked, whole: judged },
        { part: undone, whole: ran },
      ]),
    },
    {
      title: 'Declines',
      empty: 'None.',
      head: ['Reason', 'Share'],
      rows: declines.map(({ reason, count }) => [reason, { part: count, whole: declined }]),
    },
    {
      title: 'Confidence against success',
      empty: 'No change has been measured.',
      head: ['Confidence', 'Worked'],
      rows: confidence.map(({ from, to, judged, worked }) => [
        `${from} to ${to}`,
        { part: worked, whole: judged },
      ]),
    },
    {
      title: 'Predictions',
      empty: 'None has been judged.',
      head: ['Verdict', 'Share'],
      rows: verdicts.map(([verdict, part]) => [verdict, { part, whole: judged }]),
    },
    {
      title: 'Model use',
      empty: 'None: every diagnosis was the built-in one.',
      head: ['Model', 'Fell back', 'Requests', 'Tokens'],
      rows: models.map(({ name, diagnoses, fellBack, steps, tokens }) => [
        name,
        { part: fellBack, whole: diagnoses },
        String(steps),
        String(tokens),
      ]),
    },
    {
      title: 'What Pullcord would have done',
      empty: 'No incident was left with only proposals that did not run.',
      rows: shadow.map((row) => [
        row.incident,
        `${row.action} on ${row.service} (${row.ended}). ${truncate(whatChanged(row), 500)}`,
      ]),
    },
    {
      title: 'What it could not act on',
      empty: 'Nothing is known to be out of reach.',
      rows: gaps.map(({ service, why }) => [service, truncate(why, 500)]),
    },
  ];
}

export function describeReport(report: Report, style: Style): string {
  const body = ({ empty, head, rows }: Section): string => {
    const texts = rows.map((row) => row.map(cellText));
    if (texts.length === 0) return empty;
    return head
      ? columns([head, ...texts.map((row) => row.map((cell) => style.text(cell)))])
      : list(texts.map(([name = '', text = '']) => `${style.code(name)} ${style.text(text)}`));
  };
  return blocks([
    style.text(reportSpan(report)),
    ...sectionsOf(report).flatMap((section) => [style.heading(section.title), body(section)]),
  ]);
}
