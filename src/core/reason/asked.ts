import type { Command } from '../api/v1/command.ts';
import type { Evidence, Hypothesis } from '../api/v1/diagnosis.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { count, someOf } from '../base/text.ts';
import type { Action } from '../config/catalog.ts';
import { whyNotFor } from '../config/services.ts';
import { whenOf, whoDidWhat } from '../evidence/changes/words.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { findData, findObservation } from '../evidence/results.ts';
import { NO_CAUSE } from '../incident/request.ts';
import { describeRef } from '../kinds/objects.ts';
import { listRevisions } from '../kinds/revisions.ts';
import { defaultParameters, takesRevision, type Parameters } from '../verbs/fields.ts';
import { takesChange } from '../verbs/verbs.ts';
import { decline, stepsFor, undrafted, type Conclusion } from './choose.ts';
import type { Ranking } from './gate.ts';
import { resultOf, viewOf, type Investigation } from './investigation.ts';
import { lastWell, whyUnwell } from './last-well.ts';

export type Asked = Pick<Extract<Command, { name: 'propose' }>, 'action' | 'parameters' | 'change'>;

/** What the action is aimed at. A text in its place says why it cannot be aimed. */
interface Aim extends Pick<Hypothesis, 'target' | 'change'> {
  parameters?: Parameters;
  /** What the reviewer should know of that choice. */
  note?: Evidence;
}

function aimRestore(view: ServiceView, named?: string, likely?: Hypothesis): Aim | string {
  if (named === undefined && likely?.change !== undefined) return {};
  const seen = resultOf(view, 'changes');
  const found = seen?.data.changes.find(({ id }) => id === named);
  if (found) return found.id === likely?.change ? {} : { target: found.target, change: found.id };
  const { name } = view.service;
  const listed = (seen?.data.changes ?? [])
    .filter(({ undoneAt, restart }) => undoneAt === undefined && !restart)
    .map((change) => `${change.id} (${whoDidWhat(change)} ${whenOf(change)})`);
  const why =
    named === undefined
      ? 'the diagnosis blames no change in the journal'
      : `${named} is not among the latest changes that reach ${name}`;
  return listed.length > 0 ? `${why}. Name one with change=ID: ${someOf(listed, 5)}` : why;
}

function aimRollback(view: ServiceView, named?: number, likely?: Hypothesis): Aim | string {
  const seen = resultOf(view, 'rollouts');
  if (!seen) return {};
  const { handle, data: revisions } = seen;
  if (named !== undefined) {
    const revision = revisions.find(({ number }) => number === named);
    const why = revision && whyUnwell(view, revision);
    return why ? { note: { handle, shows: `${why}, and is the one that was asked for` } } : {};
  }
  const { well, passed } = lastWell(view, likely?.change);
  if (passed.length === 0) return {};
  if (!well)
    return `no earlier release is known to have been well: ${someOf(passed, 3)}. ${listRevisions(revisions)}`;
  const shows = `${someOf(passed, 3)}, so this goes back to revision ${well.number}`;
  return { parameters: { revision: well.number }, note: { handle, shows } };
}

function aimOf(action: Action, asked: Asked, view: ServiceView, likely?: Hypothesis): Aim | string {
  if (takesChange(action)) return aimRestore(view, asked.change, likely);
  return takesRevision(action) ? aimRollback(view, asked.parameters.revision, likely) : {};
}

function stateOf(workload: WorkloadRef, observations: Observation[]): Evidence {
  const handle = findObservation(observations, 'workload', workload)?.handle ?? '';
  const { ready, wanted = 0 } = findData(observations, 'workload', workload)?.replicas ?? {};
  const state =
    ready === undefined ? 'was not found' : `has ${ready} of ${count(wanted, 'pod')} ready`;
  return { handle, shows: `${describeRef(workload)} ${state}` };
}

/**
 * A person names the action, and the catalog still bounds it. It has a cause only if Pullcord would
 * have named that one itself. A weaker suspicion still says which object or container is meant.
 */
export function concludeAsAsked(
  { hypotheses, abstention }: Ranking,
  investigation: Investigation,
  asked: Asked,
): Conclusion {
  const { config, environment, suspects, signals, observations } = investigation;
  // With no symptom there is no trouble to suspect anything of.
  const ranked = abstention && signals.length === 0 ? [] : hypotheses;
  const [service] = suspects;
  const action = config.actions.find(({ name }) => name === asked.action);
  if (!action || !service)
    return decline(ranked, 'cannot-apply', `the catalog has no action ${asked.action}`);
  const misfit = whyNotFor(action, service.name, environment, config);
  if (misfit !== undefined) return decline(ranked, 'cannot-apply', misfit);

  // Between two changes that are as likely, the person chooses.
  const isTorn = abstention?.code === 'ambiguous' && takesChange(action);
  const likely = (isTorn ? [] : ranked).find(
    (found) => found.service === service && action.failureClasses.includes(found.failureClass),
  );
  const aim = aimOf(action, asked, viewOf(investigation, service), likely);
  if (typeof aim === 'string') return decline(ranked, 'cannot-apply', aim);

  const { workload } = service;
  const { target = workload, change } = aim.change === undefined ? (likely ?? {}) : aim;
  const isNamed = likely && likely === ranked[0] && !abstention && aim.change === undefined;
  const evidence = [stateOf(workload, observations)];
  const cause = isNamed
    ? likely
    : { failureClass: NO_CAUSE, service, target, change, evidence, confidence: 0 };

  const parameters = { ...defaultParameters(action), ...asked.parameters, ...aim.parameters };
  const drafted = stepsFor({ action, parameters, service, cause }, investigation);
  if ('cannot' in drafted) return undrafted(ranked, [drafted]);
  return {
    hypotheses: [
      aim.note ? { ...cause, evidence: [aim.note, ...cause.evidence] } : cause,
      ...ranked.filter((found) => found !== cause),
    ],
    choice: { action: action.name, parameters, alternatives: [] },
  };
}
