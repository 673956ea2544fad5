import type { Diagnosis, Hypothesis } from '../core/api/v1/diagnosis.ts';
import type { Observation } from '../core/api/v1/observation.ts';
import { truncate } from '../core/base/text.ts';
import { formatDuration } from '../core/base/time.ts';
import { readObservation } from '../core/evidence/results.ts';
import type { Series } from '../core/evidence/series.ts';
import { count, formatValue } from '../core/metrics/measure.ts';
import { modelLines } from './model-use.ts';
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

function citations({ evidence }: Hypothesis, observations: Observation[], style: Style): string {
  return list(
    evidence.slice(0, 12).map(({ handle, shows }) => {
      const query =
        observations.find((observation) => observation.handle === handle)?.query ?? handle;
      return `${style.text(truncate(shows, 240))}\n  ${style.code(truncate(query, 600))}`;
    }),
  );
}

function otherCause(
  { failureClass, service, confidence, evidence, against = [] }: Hypothesis,
  style: Style,
): string {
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
  const { hypotheses, observations, choice, reasoner, model, rejected = [] } = diagnosis;
  const [best, ...others] = hypotheses;
  const failed = observations.flatMap(({ handle, result }) =>
    result.status === 'failed'
      ? `${style.code(handle)} ${style.text(truncate(result.error, 240))}`
      : [],
  );
  const causes = others.slice(0, 6).map((other) => otherCause(other, style));
  const alternatives = (choice?.alternatives ?? []).map((name) => style.code(name));
  const section = (title: string, items: string[]): string | false =>
    items.length > 0 && `${style.strong(title)}\n${list(items.slice(0, 8))}`;
  const plain = (texts: string[]): string[] => texts.map((text) => style.text(truncate(text, 240)));
  return [
    best && citations(best, observations, style),
    section('Against it', plain(best?.against ?? [])),
    section('Sources that failed', failed),
    best &&
      section(
        'Other causes considered',
        causes.length > 0 ? causes : ['No other cause showed its signs.'],
      ),
    section('Other actions that fit', alternatives),
    section('Claims that did not pass the checks', plain(rejected)),
    section('See also', background(observations, style)),
    `${style.strong('Cost')}\n${list([style.text(`${count(observations.length, 'read-only call')}, by the ${reasoner} reasoner`), ...modelLines(model, style)])}`,
  ].filter((block) => typeof block === 'string');
}
