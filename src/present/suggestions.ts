import type { Diagnosis } from '../core/api/v1/diagnosis.ts';
import type { Execution } from '../core/api/v1/execution.ts';
import { incidentIdOf, incidentPathOf } from '../core/api/v1/paths.ts';
import type { Run } from '../core/api/v1/prediction.ts';
import { unique } from '../core/base/lists.ts';
import { count, truncate } from '../core/base/text.ts';
import { formatDuration, formatTime } from '../core/base/time.ts';
import type { Granted } from '../core/govern/grants.ts';
import type { Incident } from '../core/incident/fold.ts';
import { describeCriterion } from '../core/metrics/measure.ts';
import { inert } from './escape.ts';
import { queryOf } from './evidence.ts';
import { diffOf } from './steps.ts';
import { blocks, list, markdown } from './style.ts';

export interface SuggestionText {
  title: string;
  body: string;
}

export function grantText({ environment, action, service }: Granted, wins: Run[]): SuggestionText {
  const rows = wins.map(({ attempt, at, took }) => [
    `${incidentIdOf(incidentPathOf(attempt) ?? '')}, ${formatTime(at)}`,
    took === undefined ? 'Fixed' : `Fixed in ${formatDuration(took)}`,
  ]);
  return {
    title: inert(`Let ${action} merge by itself for ${service.name} in ${environment}`),
    body: blocks([
      `${markdown.strong(action)} has fixed ${markdown.text(service.name)} ${count(wins.length, 'time')} in a row, with no miss, revert or return of the trouble.`,
      markdown.table(['Incident', 'Outcome'], rows),
      list([
        'If you merge this, its pull requests need no approval. Floors, freezes, limits and the kill switch still apply.',
        'One miss, revert or return of the trouble suspends that at once, until a person grants it again.',
        'Close this to say no. It is not suggested again.',
      ]),
    ]),
  };
}

/** Why Pullcord closed a grant's pull request. Heading its body, this tells such a close from a person's. */
export const WITHDRAWN = {
  setback:
    '**Withdrawn by Pullcord:** there has since been a miss, a revert or a return of the trouble. New wins can earn it again.\n\n',
  outdated:
    '**Withdrawn by Pullcord:** the policy has changed under it. If it is still needed, a new pull request replaces it.\n\n',
};

export function wasWithdrawn({ state, body }: { state: string; body: string }): boolean {
  return state === 'closed' && Object.values(WITHDRAWN).some((note) => body.startsWith(note));
}

export function runbookText(incident: Incident, { proposal }: Execution): SuggestionText {
  const { failureClass, service, action } = proposal;
  return {
    title: inert(`Draft a runbook for ${failureClass} in ${service.name}`),
    body: `${markdown.strong(action)} fixed ${markdown.code(incident.id)}, and no runbook covers that failure. This draft holds what the records say. Add what they cannot, or close this.`,
  };
}

export function runbookDraft(
  incident: Incident,
  { hypotheses, observations }: Diagnosis,
  { proposal, steps }: Execution,
): string {
  const { failureClass, service, action, success } = proposal;
  const alerts = unique(incident.signals.map(({ name }) => truncate(name, 120))).slice(0, 10);
  const signs = (hypotheses[0]?.evidence ?? []).map(({ handle, shows }) => {
    const query = queryOf(handle, observations);
    return `${markdown.code(truncate(query, 600))} showed: ${markdown.text(truncate(shows, 300))}`;
  });
  const document = blocks([
    `# ${markdown.text(`${failureClass} in ${service.name}`)}`,
    `Drafted from ${markdown.code(incident.path)}.`,
    '## Alerts',
    list(alerts.map((name) => markdown.code(name))),
    '## How to tell',
    list(signs),
    '## What worked',
    `The catalog action ${markdown.code(action)}:`,
    markdown.diff(diffOf(steps)),
    `It had worked once there was ${markdown.text(describeCriterion(success))} for ${formatDuration(success.sustain)}.`,
  ]);
  return `${document}\n`;
}
