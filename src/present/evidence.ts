import type { Diagnosis, Evidence, Hypothesis } from '../core/api/v1/diagnosis.ts';
import type { Observation } from '../core/api/v1/observation.ts';
import type { ModelUse, Usage } from '../core/api/v1/usage.ts';
import { present } from '../core/base/lists.ts';
import { count, truncate } from '../core/base/text.ts';
import { formatDuration } from '../core/base/time.ts';
import { readObservation } from '../core/evidence/results.ts';
import type { Series } from '../core/evidence/series.ts';
import { formatValue } from '../core/metrics/measure.ts';
import { unseenChanges } from './cause.ts';
import { describeLookedAt } from './decline.ts';
import { list, type Style } from './style.ts';

const BARS = '▁▂▃▄▅▆▇█';

/** Drawn from zero, so that noise does not look like a cliff. A gap is a dot, never a zero. */
function sparkline(values: (number | null)[]): string {
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(0, ...known), Math.max(0, ...known)];
  const bar = (value: number): string =>
    BARS.charAt(high === low ? 0 : Math.round(((value - low) / (high - low)) * (BARS.length - 1)));
  return values.map((value) => (value === null ? '·' : bar(value))).join('');
}

/** Short enough for one line of a phone. */
const CHART_POINTS = 20;

export function chart(name: string, { values, unit, step }: Series, style: Style): string {
  const shown = values.slice(-CHART_POINTS);
  const first = shown.find((value) => value !== null);
  const change = `${name}: ${formatValue(first, unit)} → ${formatValue(shown.at(-1), unit)} over ${formatDuration(shown.length * step)}`;
  return `${style.code(sparkline(shown))}\n${style.text(change)}`;
}

/** What a person would run to see what a handle stands for. */
export function queryOf(handle: string, observations: Observation[]): string {
  return observations.find((found) => found.handle === handle)?.query ?? handle;
}

function citations({ evidence }: Hypothesis, observations: Observation[], style: Style): string {
  const line = ({ handle, shows }: Evidence): string =>
    `${style.text(truncate(shows, 400))}\n  ${style.code(truncate(queryOf(handle, observations), 600))}`;
  return list(evidence.slice(0, 12).map(line));
}

function otherCause(cause: Hypothesis, style: Style): string {
  const { failureClass, service, confidence, evidence, against = [] } = cause;
  const shows = truncate(evidence.map((item) => item.shows).join('; '), 240);
  const but = against.length > 0 ? `; but ${truncate(against.join('; '), 240)}` : '';
  return style.text(`${failureClass} in ${service.name} (${confidence}): ${shows}${but}`);
}

/** Past incidents and runbooks. They are for the reader, and count for nothing in the diagnosis. */
function background(observations: Observation[], style: Style): string[] {
  return observations
    .map(readObservation)
    .flatMap((seen) => seen?.tool.seeAlso?.(seen.data) ?? [])
    .map(({ label, name, note }) => {
      const line = `${label}: ${style.code(truncate(name, 200))}`;
      return note === undefined ? line : `${line} ${style.text(truncate(note, 240))}`;
    });
}

/** What the diagnosis rests on, what else it weighed, and what it could not see. */
export function evidenceBlocks(
  diagnosis: Omit<Diagnosis, 'at' | 'basis' | 'eventsSeen'>,
  style: Style,
): string[] {
  const {
    hypotheses,
    observations,
    choice,
    declined,
    reasoner,
    model,
    rejected = [],
    cleared = [],
  } = diagnosis;
  const [best, ...others] = hypotheses;
  const failed = observations.flatMap(({ handle, result }) =>
    result.status === 'failed'
      ? `${style.code(handle)} ${style.text(truncate(result.error, 240))}`
      : [],
  );
  const causes = others.slice(0, 6).map((other) => otherCause(other, style));
  if (best && causes.length === 0) causes.push('No other cause showed its signs.');
  const alternatives = (choice?.alternatives ?? []).map((name) => style.code(name));
  const section = (title: string, items: string[]): string | false =>
    items.length > 0 && `${style.strong(title)}\n${list(items.slice(0, 8))}`;
  const plain = (texts: string[]): string[] => texts.map((text) => style.text(truncate(text, 240)));
  return present(
    best
      ? citations(best, observations, style)
      : observations.length > 0 && list(['No failure class in the catalog showed its signs.']),
    section('Against it', plain(best?.against ?? [])),
    section('Sources that failed', failed),
    section('Other causes considered', causes),
    section(
      'Cleared',
      cleared.map(({ shows }) => style.text(truncate(shows, 400))),
    ),
    section('Looked at', declined ? describeLookedAt(observations, style) : []),
    section('Not seen', plain(unseenChanges(observations))),
    section('Other actions that fit', alternatives),
    section('Claims that did not pass the checks', plain(rejected)),
    section('See also', background(observations, style)),
    `${style.strong('Cost')}\n${list([style.text(`${count(observations.length, 'read-only call')}, by the ${reasoner} reasoner`), ...modelLines(model, style)])}`,
  );
}

export function describeUsage({ steps, time, tokens }: Usage): string {
  return `${count(steps, 'request')}, ${tokens.toLocaleString('en')} tokens, ${formatDuration(time)}`;
}

/** Lines for a list: what the model cost, and what came of it if that was not a cause. */
function modelLines(use: ModelUse | undefined, style: Style): string[] {
  if (!use) return [];
  const { name, checkedBy, used, setback, remark } = use;
  const who = `${style.code(name)}${checkedBy ? `, checked by ${style.code(checkedBy)}` : ''}`;
  const cost = used.steps > 0 || setback ? describeUsage(used) : 'its earlier answer, at no cost';
  return present(
    `${who}: ${cost}`,
    setback &&
      `The built-in diagnosis stands (${setback.code}): ${style.code(truncate(setback.reason, 300))}`,
    remark !== undefined && `The model said: ${style.code(truncate(remark, 300))}`,
  );
}
