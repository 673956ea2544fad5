import type { Decline, Diagnosis } from '../core/api/v1/diagnosis.ts';
import type { Observation } from '../core/api/v1/observation.ts';
import { WorkloadRef } from '../core/api/v1/refs.ts';
import { groupBy, present, unique } from '../core/base/lists.ts';
import { count, someOf, truncate } from '../core/base/text.ts';
import { formatTime } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { actionsFor } from '../core/config/services.ts';
import { findData } from '../core/evidence/results.ts';
import { serviceAtFault } from '../core/incident/cause.ts';
import type { Incident } from '../core/incident/fold.ts';
import { describeRef } from '../core/kinds/objects.ts';
import { list, type Style } from './style.ts';

// What a person needs when Pullcord has no fix: where it has looked, and what is left to try.

const MAX_SERVICES = 6;

/** The first things that a person would check, so that they need not. */
function factsOn(workload: WorkloadRef, observations: Observation[]): string[] {
  const replicas = findData(observations, 'workload', workload)?.replicas;
  const { since, changes = [] } = findData(observations, 'changes', workload) ?? {};
  const [latest] = changes;
  const patterns = findData(observations, 'logs', workload)?.patterns;
  const errors = patterns?.filter(({ trouble, age }) => trouble && age !== 'old').length;
  return present(
    replicas && `${replicas.ready} of ${count(replicas.wanted, 'pod')} ready`,
    latest && `the last change that reaches it was at ${formatTime(latest.at)}`,
    !latest && since !== undefined && 'no change that reaches it',
    errors !== undefined &&
      `${errors === 0 ? 'no new errors' : count(errors, 'new error pattern')} in its log`,
  );
}

export function describeLookedAt(observations: Observation[], style: Style): string[] {
  const calls = observations.flatMap(({ tool, result, arguments: { kind, namespace, name } }) => {
    const workload = WorkloadRef.safeParse({ kind, namespace, name }).data;
    return workload ? { tool, workload, status: result.status } : [];
  });
  const byWorkload = [...groupBy(calls, ({ workload }) => describeRef(workload)).values()];
  return byWorkload.slice(0, MAX_SERVICES).flatMap((own) => {
    const [{ workload } = { workload: undefined }] = own;
    if (!workload) return [];
    const tools = (status: string): string =>
      unique(own.filter((call) => call.status === status).map(({ tool }) => tool)).join(', ');
    const parts = present(
      factsOn(workload, observations).join('; '),
      tools('ok') && `Read: ${tools('ok')}`,
      tools('empty') && `Nothing in: ${tools('empty')}`,
    );
    const told = parts.filter(Boolean).join('. ');
    return told ? style.text(truncate(`${workload.name}: ${told}.`, 400)) : [];
  });
}

const ADVICE: Partial<Record<Decline['code'], string>> = {
  'no-service':
    'Give the alert a label that names its workload, or list your own under detection.labels.',
  'source-failed': 'Repair the source that failed. pullcord doctor tests each of them.',
  'no-action': 'If this has a fix that can be written down, add it to the catalog.',
};

/** There is a fix, which only a person's `retry` brings back. */
export function isLeftToPeople(diagnosis: Diagnosis | undefined): boolean {
  return ['answered', 'attempts-spent'].includes(diagnosis?.declined?.code ?? '');
}

/** `config` lets it name the actions that a person could ask for. */
export function describeNextSteps(
  incident: Incident,
  diagnosis: Diagnosis,
  style: Style,
  config?: Config,
): string | undefined {
  const { declined } = diagnosis;
  if (!declined || declined.code === 'duplicate') return undefined;
  const service = serviceAtFault(incident)?.name;
  const actions = config && service && actionsFor(config, incident.opening.environment, service);
  const names = actions ? actions.map(({ name }) => name) : [];
  const steps = list([
    ADVICE[declined.code],
    isLeftToPeople(diagnosis) &&
      `To get the fix after all: ${style.command('retry', incident.id, '')}`,
    service && `See what changed: ${style.code(`pullcord changes ${service}`)}`,
    service && `See what it shows now: ${style.code(`pullcord diagnose ${service} --show-trace`)}`,
    names.length > 0 &&
      `If you know the fix, ask for it: ${style.command('propose', incident.id, 'ACTION')}, with one of ${style.text(someOf(names, 8))}.`,
  ]);
  return steps && `${style.strong('What to try next')}\n${steps}`;
}
