import type { Diagnosis, Evidence } from '../../core/api/v1/diagnosis.ts';
import { formatDuration, formatTime } from '../../core/base/time.ts';
import { resultsOf } from '../../core/evidence/results.ts';
import type { Series } from '../../core/evidence/series.ts';
import type { Attempt, Incident } from '../../core/incident/fold.ts';
import { namesCause } from '../../core/incident/request.ts';
import { formatValue } from '../../core/metrics/measure.ts';
import { unseenChanges } from '../cause.ts';
import { queryOf } from '../evidence.ts';
import {
  changesOf,
  momentsOf,
  postmortemTitle,
  summaryOf,
  tellingDiagnosis,
} from '../postmortem.ts';
import { verdictReason, verdictRows } from '../verdict.ts';
import { html, page, table, type Html, type Part } from './page.ts';

const DIFF_CLASS = { ' ': '', '-': 'removed', '+': 'added' };

/** Drawn from zero, and a gap in the data is a gap in the line. */
function chart(
  name: string,
  at: number,
  { values, unit, step }: Series,
  aim: number | undefined,
): Html {
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(0, ...known), 1.25 * Math.max(aim ?? 0, ...known) || 1];
  const y = (value: number): string => (100 - (100 * (value - low)) / (high - low || 1)).toFixed(1);
  const path = values
    .map((value, index) =>
      value === null
        ? ''
        : `${(values[index - 1] ?? null) === null ? 'M' : 'L'}${index},${y(value)}h0`,
    )
    .join('');
  const caption = `${name}, over the ${formatDuration(values.length * step)} to ${formatTime(at)}: from ${formatValue(known[0], unit)} to ${formatValue(values.at(-1), unit)}, at most ${formatValue(Math.max(...known), unit)}.`;
  return html`<figure>
    <svg
      class="chart"
      role="img"
      aria-label="${caption}"
      viewBox="0 0 ${Math.max(1, values.length - 1)} 100"
      preserveAspectRatio="none"
    >
      ${aim !== undefined && html`<line x2="${values.length - 1}" y1="${y(aim)}" y2="${y(aim)}" />`}
      <path d="${path}" />
    </svg>
    <figcaption>
      ${caption}${aim !== undefined && ` The dashed line is the aim, ${formatValue(aim, unit)}.`}
    </figcaption>
  </figure>`;
}

function charts({ observations, hypotheses }: Diagnosis, { attempts, opening }: Incident): Part {
  const workload = (hypotheses[0]?.service ?? opening.service)?.workload;
  const criteria = attempts.flatMap(({ execution }) => execution?.proposal.success ?? []);
  return resultsOf(observations.slice(0, 200), 'query').map(
    ({ arguments: { name, query }, at, data }) => {
      const aim = criteria.find((criterion) => criterion.query?.name === query)?.threshold;
      return name === workload?.name && chart(`${query} of ${name}`, at, data, aim);
    },
  );
}

function bullets(items: Part[]): Html {
  return html`<ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;
}

function section(title: string, items: Part[]): Part {
  return items.length > 0 && html`<h3>${title}</h3>${bullets(items)}`;
}

function evidence({ hypotheses, observations, cleared = [] }: Diagnosis): Part {
  const failed = observations.flatMap(({ handle, result }) =>
    result.status === 'failed' ? html`<code>${handle}</code> ${result.error}` : [],
  );
  const cited = ({ handle, shows }: Evidence): Html =>
    html`${shows}<br /><code>${queryOf(handle, observations)}</code>`;
  const innocent = cleared.map(({ shows }) => shows);
  const causes = hypotheses.filter(namesCause).slice(0, 5);
  return [
    causes.map(({ failureClass, service, confidence, evidence, against = [] }) =>
      section(`${failureClass} in ${service.name}, ${confidence}`, [
        ...evidence.map(cited),
        ...against.map((line) => `Against: ${line}`),
      ]),
    ),
    causes.length === 0 && html`<p>No failure class had its signs.</p>`,
    section('Sources that failed', failed),
    section('Cleared', innocent),
    section('Not seen', unseenChanges(observations)),
  ];
}

function verdict({ execution, outcome }: Attempt): Part {
  if (!execution || !outcome?.verdict) return undefined;
  return html`<h3>Against the prediction: ${outcome.verdict}</h3>
    <small>That is, ${verdictReason(execution, outcome)}.</small
    >${table(['Predicted', 'Observed'], verdictRows(execution, outcome))}`;
}

export function postmortemPage(incident: Incident): string {
  const diagnosis = tellingDiagnosis(incident);
  return page(postmortemTitle(incident), [
    html`<small>${incident.path}</small>`,
    bullets(summaryOf(incident)),
    diagnosis && charts(diagnosis, incident),
    html`<h2>Timeline</h2>
      <ol>
        ${momentsOf(incident).map(([at, what]) => html`<li><time>${at}</time>${what}</li>`)}
      </ol>`,
    diagnosis &&
      html`<h2>Evidence</h2>
        ${evidence(diagnosis)}`,
    changesOf(incident).map(({ attempt, title, diff, lines }) => [
      html`<h2>${title}</h2>
        <pre>
${diff.map(({ sign, text }) => html`<span class="${DIFF_CLASS[sign]}">${sign} ${text}</span>`)}</pre>`,
      bullets(lines),
      verdict(attempt),
    ]),
  ]);
}
