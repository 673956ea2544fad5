import type { Decline, Diagnosis } from '../../core/api/v1/diagnosis.ts';
import { reasonerOf } from '../../core/api/v1/usage.ts';
import type { Config } from '../../core/config/config.ts';
import { serviceOf } from '../../core/config/services.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { drafter } from '../../core/govern/drafter.ts';
import { viewsOf } from '../../core/incident/cascade.ts';
import { isInFlight, type Attempt, type Incident } from '../../core/incident/fold.ts';
import { firing, severityOfWork } from '../../core/incident/status.ts';
import { sameRef } from '../../core/kinds/objects.ts';
import { triedActions, type Due } from '../../core/reason/attempts.ts';
import { diagnosisMessage } from '../../present/commit-messages.ts';
import type { Context } from '../../runtime/context.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { recordFile } from '../../store/writes.ts';
import { withPredictionInputs, withTrackRecord } from './chosen-action.ts';
import type { Advice } from './model/adviser.ts';
import { diagnose } from './reasoner.ts';

/** Bounds the reads, and a model's cost, when a whole graph is alerting. */
const MAX_VIEWS = 5;

type Findings = Omit<Diagnosis, 'at' | 'basis' | 'eventsSeen' | 'reasoner'>;

async function findCause(
  tools: Tools,
  incident: Incident,
  config: Config,
  { request, spent }: Due,
  advice?: Advice,
): Promise<Findings> {
  const decline = (declined: Decline): Findings => ({ declined, hypotheses: [], observations: [] });
  const { service, unmatched = '' } = incident.opening;
  if (!service)
    return decline({ code: 'no-service', reason: `the alert matches no service: ${unmatched}` });
  if (spent !== undefined) return decline({ code: 'attempts-spent', reason: spent });

  const asked = request?.command.name === 'propose' ? request.command : undefined;
  const question = {
    environment: incident.opening.environment,
    service: serviceOf(config, service.workload),
    signals: firing(incident),
    tried: triedActions(incident),
    asked,
  };
  const answer = await diagnose(tools, question, config, advice?.refiner);
  const chosen = await withTrackRecord(tools, config, answer);
  return {
    request: request && asked && { by: request.by, force: asked.force },
    model: advice?.use(),
    ...(await withPredictionInputs(tools, config, question.environment, chosen)),
  };
}

/**
 * Diagnoses a cascade from its deepest service up, and takes the first that leads to a change. If
 * none does, the reason given is the deepest's.
 */
export async function findDeepestCause(
  tools: Tools,
  incident: Incident,
  config: Config,
  due: Due,
  advice?: Advice,
): Promise<Findings> {
  const command = due.request?.command;
  const asked =
    command?.name === 'propose' ? (command.service ?? incident.opening.service?.name) : undefined;
  const [deepest = incident, ...callers] = viewsOf(incident, config, asked).slice(0, MAX_VIEWS);
  const first = await findCause(tools, deepest, config, due, advice);
  for (const caller of first.choice ? [] : callers) {
    const found = await findCause(tools, caller, config, due, advice);
    if (found.choice) return found;
  }
  return first;
}

/** Two incidents can lead to one cause, and it gets one pull request. */
function withoutDuplicate(diagnosis: Diagnosis, open: Incident[]): Diagnosis {
  const target = diagnosis.choice && diagnosis.hypotheses[0]?.service;
  if (!target) return diagnosis;
  const isRival = (attempt: Attempt): boolean => {
    const blamed = attempt.diagnosis?.hypotheses[0]?.service.workload;
    return isInFlight(attempt) && blamed !== undefined && sameRef(blamed, target.workload);
  };
  const rival = open.find(({ attempts }) => attempts.some(isRival));
  if (!rival) return diagnosis;
  const reason = `${rival.id} already has a change to ${target.name} under way`;
  return { ...diagnosis, choice: undefined, declined: { code: 'duplicate', reason } };
}

export async function recordDiagnosis(
  { store, clock }: Context,
  basis: Snapshot,
  seen: Incident,
  findings: Findings,
): Promise<void> {
  const found = {
    at: clock.now(),
    basis: basis.commit,
    drafter: drafter.version,
    eventsSeen: seen.events.length,
    reasoner: reasonerOf(findings.model),
    ...findings,
  };
  const number = (seen.attempts.at(-1)?.number ?? 0) + 1;
  await store.write(severityOfWork(seen), async (tip) => {
    const incident = await tip.incident(seen.path);
    if (!incident || incident.resolution || incident.attempts.length !== seen.attempts.length)
      return [];
    const diagnosis = withoutDuplicate(found, await tip.openIncidents());
    const files = recordFile({ path: `${seen.path}/${number}` }, 'diagnosis', diagnosis);
    return [{ message: diagnosisMessage(incident, diagnosis), files }];
  });
}
