import { wordsFor } from '../core/api/v1/fields.ts';
import type { Disturbed, Forecast, Prediction } from '../core/api/v1/prediction.ts';
import type { Proposal } from '../core/api/v1/proposal.ts';
import { present } from '../core/base/lists.ts';
import { count, someOf, truncate } from '../core/base/text.ts';
import { formatDuration } from '../core/base/time.ts';
import { edgesAlong, keyOf } from '../core/config/graph.ts';
import { describeCriterion, formatValue, meets } from '../core/metrics/measure.ts';
import { losesCapacity } from '../core/predict/disturbed.ts';
import type { Drawing } from './mermaid.ts';
import { blocks, list, type Style } from './style.ts';

const MAX_NAMED = 8;

/** More than this many boxes, or longer names, and a phone shrinks the drawing past reading. */
const DRAWN = { services: 6, characters: 22 };

const ADJUSTED_FOR = {
  rollout: 'a long rollout',
  quota: 'the quota',
  dependencies: 'trouble in what it calls',
  'track-record': 'its track record',
};

function forecastLine({ success, prediction: { forecast } }: Proposal): string {
  if (!forecast) return 'No forecast: the catalog gives none for this action.';
  const say = ({ value, within }: Forecast['authored']): string =>
    `${value === undefined ? 'recovery' : `about ${formatValue(value, success.unit)}`} within ${formatDuration(within)}`;
  const [adjusted, authored] = [say(forecast), say(forecast.authored)];
  const reasons = forecast.adjustedFor
    .map((reason) => wordsFor(reason, ADJUSTED_FOR))
    .join(' and ');
  return adjusted === authored
    ? `Forecast: ${adjusted}.`
    : `Forecast: ${adjusted}. That is the catalog's (${authored}), adjusted for ${reasons}.`;
}

function podsLine({ pods }: Prediction, style: Style): string {
  const { before, after, replaced, ready, least } = pods;
  const resized = after === before ? [] : [`${count(before, 'pod')} will become ${after}`];
  const replacing =
    replaced === 0 ? 'no pod is replaced' : `${count(replaced, 'pod')} will be replaced`;
  const change = `${[...resized, replacing].join(', and ').replace(/^n/, 'N')}.`;
  if (ready === 0) return `${change} None is ready now.`;
  if (least === 0)
    return `${change} ${style.strong(after === 0 ? 'None will be left.' : 'For a while, none will be ready.')}`;
  if (replaced === 0) return change;
  return `${change} ${least < ready ? `Ready pods may fall from ${ready} to ${least}.` : 'Capacity holds meanwhile.'}`;
}

function limitLines({ pods, budget, quota }: Prediction, style: Style): string[] {
  const { before, after, replaced, ready, least, blocked } = pods;
  const name = (of: { name: string }): string => style.code(truncate(of.name, 80));
  return present(
    budget &&
      (replaced > 0 || after < before) &&
      (least >= budget.needs
        ? `Within disruption budget ${name(budget)}, which needs ${budget.needs} ready.`
        : `${style.strong(ready < budget.needs ? 'Already below' : 'Goes below')} disruption budget ${name(budget)}, which needs ${budget.needs} ready. A budget does not stop this change.`),
    quota &&
      (replaced > 0 || after > before) &&
      `Quota ${name(quota)} has room for ${count(quota.room, 'more pod')} (${style.text(truncate(quota.resource, 80))})${blocked > 0 ? `, so ${style.strong(`${count(blocked, 'pod')} will not start`)}` : ''}.`,
  );
}

function reach({ as, path }: Disturbed): string {
  const through = truncate(path.slice(1, -1).join(' → '), 200);
  if (as === 'sharer') return `shares ${through}`;
  return as === 'callee' ? 'gets more connections' : through && `through ${through}`;
}

function disturbedLine({ disturbed, pods }: Prediction, style: Style): string {
  if (disturbed.length === 0) return 'By the service graph, no other service should notice.';
  const names = disturbed.map((each) => {
    const notes = [reach(each), each.doubtful && 'unconfirmed'].filter(Boolean).join(', ');
    return `${style.strong(each.service)}${notes && ` (${style.text(notes)})`}`;
  });
  const failing = losesCapacity(pods) && disturbed.some(({ as }) => as === 'caller');
  return `May be disturbed: ${someOf(names, MAX_NAMED)}.${failing ? ' Calls may fail meanwhile.' : ''}`;
}

function recordLine({ action, service, prediction: { record } }: Proposal): string {
  if (!record) return 'Track record: it could not be read.';
  const { runs, worked, returned } = record;
  if (runs === 0) return `Track record: ${action} has not run on ${service.name} lately.`;
  const back = returned > 0 ? ` After ${returned}, the same cause was back within a day.` : '';
  return `Track record: worked in ${worked + returned} of its last ${count(runs, 'run')} on ${service.name}.${back}`;
}

/** The nearest of the disturbed services, with arrows from caller to callee. */
function drawingOf({ service, action, prediction: { disturbed } }: Proposal): Drawing {
  const shown = disturbed.slice(0, DRAWN.services);
  const short = (text: string): string => truncate(text, DRAWN.characters);
  const links = new Map<string, Drawing['links'][number]>();
  for (const { as, path, doubtful } of shown) {
    // Nearer services come first, so each adds the one call that is its own.
    for (const edge of edgesAlong(path).filter((each) => !links.has(keyOf(each))))
      links.set(keyOf(edge), { ...edge, kind: as === 'sharer' ? 'tie' : doubtful && 'loose' });
  }
  const others = new Set(shown.flatMap(({ path }) => path).filter((name) => name !== service.name));
  const more = `and ${disturbed.length - shown.length} more`;
  const rest = disturbed.length > shown.length ? [more] : [];
  return {
    nodes: [
      { name: service.name, lines: [short(service.name), `(${short(action)})`], marked: true },
      ...[...others, ...rest].map((name) => ({ name, lines: [short(name)] })),
    ],
    links: [
      ...links.values(),
      ...rest.map((from) => ({ from, to: service.name, kind: 'tie' as const })),
    ],
  };
}

/** A rollout that has not finished measures as no pod ready, even while the old ones serve. */
function presentMeasure({ success, prediction: { baseline, pods } }: Proposal): string {
  if (success.query || baseline === null) return `now ${formatValue(baseline, success.unit)}`;
  const unfinished = baseline === 0 && pods.ready > 0 ? ', but its rollout has not finished' : '';
  return `now ${pods.ready} of ${pods.before} ${pods.ready === 1 ? 'is' : 'are'} ready${unfinished}`;
}

function aimOf(proposal: Proposal, style: Style): string {
  const { success, prediction } = proposal;
  const criterion = describeCriterion(success);
  if (prediction.baseline === null || !meets(success, prediction.baseline))
    return `${style.strong(criterion)} (${presentMeasure(proposal)})`;
  // A criterion that holds already cannot show that the fix worked.
  return proposal.requestedBy && prediction.clears.length === 0
    ? style.strong(`still ${criterion}`)
    : `${style.strong('the alerts that opened this incident clear,')} with ${style.text(criterion)} as now,`;
}

/** `elsewhere` are the incident's alerts on other services, which the same fault set off. */
export function describePrediction(
  proposal: Proposal,
  style: Style,
  elsewhere: string[] = [],
): string {
  const { success, prediction } = proposal;
  const { disturbed, exposed, unread, notRestarted = [] } = prediction;
  const clears = [...prediction.clears, ...elsewhere];
  const plain = (items: string[]): string => style.text(truncate(items.join(', '), 240));
  return blocks([
    list([
      `Aim: ${aimOf(proposal, style)} within ${formatDuration(success.window)}, held for ${formatDuration(success.sustain)}.`,
      style.text(forecastLine(proposal)),
      clears.length > 0 && `Should clear: ${plain(clears)}.`,
      podsLine(prediction, style),
      notRestarted.length > 0 &&
        `${style.strong('Restart these yourself,')} since their pods will not follow at once and this fix may not restart them: ${plain(notRestarted)}.`,
      ...limitLines(prediction, style),
      disturbedLine(prediction, style),
      exposed.length > 0 && `People outside may notice, through Ingress ${plain(exposed)}.`,
      style.text(recordLine(proposal)),
      unread.length > 0 && `Not known, since it could not be read: ${plain(unread)}.`,
    ]),
    disturbed.length > 0 && style.drawing(drawingOf(proposal)),
  ]);
}
