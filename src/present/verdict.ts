import type { Execution, Outcome } from '../core/api/v1/execution.ts';
import type { Proposal } from '../core/api/v1/proposal.ts';
import { capitalised, someOf, truncate } from '../core/base/text.ts';
import { formatDuration } from '../core/base/time.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { describeCriterion, describeReading, measureName, meets } from '../core/metrics/measure.ts';
import { lagOf, patienceFor, type Firing } from '../core/predict/symptoms.ts';
import { differencesOf, openDeviation } from '../core/predict/verdict.ts';
import { blocks, type Style } from './style.ts';

/** What a pull request promises of a fix that does not help, as plain text. `firings` are those of its cause. */
export function describeMiss({ onMiss, success, prediction }: Proposal, firings: Firing[]): string {
  if (onMiss === 'stay') return 'If it does not help, it stays.';
  const { baseline } = prediction;
  const patience = patienceFor(success, firings.map(lagOf));
  const undone = (...whens: string[]): string =>
    `It is undone by itself if ${whens.join(', or if ')}. With no data, or if another change or fault hides the result, it stays.`;
  const harm = 'it does harm';
  if (firings.length === 0) return undone(harm);
  if (baseline === null || !meets(success, baseline)) {
    const lack = baseline === null ? 'reached the aim' : 'clearly improved';
    const window = formatDuration(success.window);
    return undone(`${measureName(success)} has not ${lack} ${window} after the rollout`, harm);
  }
  return patience === undefined
    ? `${undone(harm)} It also stays if its alerts go on, since their rules look back too far to wait for.`
    : undone(`none of its alerts has cleared ${formatDuration(patience)} after the rollout`, harm);
}

/** Why the verdict is what it is, to follow its name. */
export function verdictReason(execution: Execution, outcome: Outcome): string {
  const { missed, unforeseen, short, late, uncleared } = differencesOf(execution, outcome);
  const names = (items: string[], most: number): string => truncate(someOf(items, most), 300);
  const services = unforeseen.map(({ service }) => service);
  const reasons = [
    missed && 'it did not help',
    services.length > 0 && `trouble began in ${names(services, 8)}, which was not predicted`,
    !missed && short && 'it helped less than predicted',
    late && 'it took longer than forecast',
    !missed && uncleared.length > 0 && `${names(uncleared, 4)} had not cleared`,
  ];
  const firing = outcome.observed?.firing ?? [];
  const pending =
    firing.length > 0 ? ` so far, and ${names(firing, 4)} still had time to clear` : '';
  return reasons.filter(Boolean).join(', and ') || `it went as predicted${pending}`;
}

/** For the dashboard, `status` and notifications. */
export function deviationNote(incident: Incident): string | undefined {
  const { execution, outcome } = openDeviation(incident) ?? {};
  if (!execution || !outcome) return undefined;
  return `${execution.proposal.action} deviated from its prediction: ${verdictReason(execution, outcome)}. The incident stays open until a person resolves it.`;
}

export function verdictRows(
  { proposal }: Execution,
  { measured, observed }: Outcome,
): [string, string][] {
  const { success, prediction } = proposal;
  const { forecast, clears, disturbed } = prediction;
  const { took, firing = [], troubled = [] } = observed ?? {};
  const aim =
    forecast?.value === undefined
      ? describeCriterion(success)
      : describeReading(success, forecast.value);
  const alerts: [string, string] = [
    `Clears: ${someOf(clears, 4)}`,
    firing.length > 0 ? `Not yet cleared: ${someOf(firing, 4)}` : 'Cleared',
  ];
  const expected = disturbed.map(({ service }) => service);
  const seen = troubled.map(({ service, alert }) => `${service} (${alert})`);
  return [
    [aim, describeReading(success, measured)],
    [
      forecast ? `Within ${formatDuration(forecast.within)}` : 'No forecast',
      took === undefined ? 'Not seen to recover' : `After ${formatDuration(took)}`,
    ],
    ...(clears.length > 0 ? [alerts] : []),
    [
      `May disturb: ${someOf(expected, 4) || 'nothing'}`,
      `New alerts within its reach: ${someOf(seen, 4) || 'none'}`,
    ],
  ];
}

/** Predicted beside observed. Given its incident, it also says whether a deviation still waits. */
export function describeVerdict(
  attempt: Attempt,
  style: Style,
  incident?: Incident,
): string | undefined {
  const { execution, outcome } = attempt;
  if (!execution || !outcome?.verdict) return undefined;
  const waits = outcome.verdict === 'deviation' && incident && openDeviation(incident);
  const rows = verdictRows(execution, outcome).map((row) => row.map((cell) => truncate(cell, 300)));
  return blocks([
    `${style.strong(`Against the prediction: ${outcome.verdict}.`)} ${style.text(`${capitalised(verdictReason(execution, outcome))}.`)}`,
    style.table(['Predicted', 'Observed'], rows),
    waits &&
      `The incident stays open until a person has looked: ${style.command('resolve', incident.id, '')}`,
  ]);
}
