import type { Evidence, Hypothesis } from '../api/v1/diagnosis.ts';
import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import { uniqueBy } from '../base/lists.ts';
import type { FailureClass, Sign } from '../config/catalog.ts';
import type { Finding } from '../evidence/definition.ts';
import { toolNamed } from '../evidence/list.ts';
import { isFailing, type Blame, type Traced } from './blame.ts';
import { suspectChanges, type SuspectChange } from './changes.ts';
import { resultOf, viewOf } from './investigation.ts';
import { changeFor, lookFor, namesChange, type SignContext } from './signs.ts';

/** Stands in for the detector's confidence when a person asks and nothing is firing. */
const UNPROMPTED = 0.8;

/** How many independent sources the evidence has. One tool's word on one service is one source. */
export function sourcesOf(evidence: Evidence[], observations: Observation[]): number {
  const sources = observations
    .filter(({ handle }) => evidence.some((cited) => cited.handle === handle))
    .filter(({ tool }) => toolNamed(tool)?.role !== 'background')
    .map(({ tool, arguments: { namespace, name } }) =>
      // A commit and the rollout that it led to are one fact.
      [toolNamed(tool)?.changes ? 'change' : tool, namespace, name].join(' '),
    );
  return new Set(sources).size;
}

/**
 * Each source halves the doubt that is left, starting from the detector's own. `weight` is the sources
 * that agree, less one for each thing that speaks against. A model's `stated` figure can only lower it.
 */
export function confidenceOf(signals: Signal[], weight: number, stated = 1): number {
  const detector =
    signals.length === 0
      ? UNPROMPTED
      : signals.reduce((best, { confidence }) => Math.max(best, confidence), 0);
  const computed = detector * (1 - 0.5 ** Math.max(0, weight));
  return Math.round(Math.min(computed, stated > 0 ? stated : 0) * 100) / 100;
}

/** A dependency to which less of the failure leads is a bystander. */
const LEAST_SHARE = 0.2;

/** A hypothesis, with what it is ranked by. */
export interface Weighed {
  hypothesis: Hypothesis;
  /** Independent sources for it, less what speaks against it. */
  weight: number;
  blame: Blame;
  /** Set when it rests on a change, and nothing shows that the change did harm. */
  harmless: boolean;
}

function isSymptom(sign: Sign): boolean {
  return !namesChange(sign) && sign.workload !== 'healthy';
}

/** What the signs say for and against a class, or else why it does not fit. */
function weighSigns(
  { requires, supports, predicts, against, unless }: FailureClass,
  unblamed: SignContext,
  { explainedBy }: Blame,
): { findings: Finding[]; doubts: string[]; blamed?: SuspectChange; harmless: boolean } | string {
  for (const sign of unless) {
    const { findings, unknown } = lookFor(sign, unblamed);
    if (findings[0]) return `it is ruled out, since ${findings[0].shows}`;
    if (unknown) return 'a source that could rule it out gave nothing';
  }
  const blamed = requires.flatMap((sign) => changeFor(sign, unblamed) ?? [])[0];
  const context = { ...unblamed, blamed, changedAt: blamed?.at };
  const find = (sign: Sign): Finding[] => lookFor(sign, context).findings;
  const missing = requires.find((sign) => find(sign).length === 0);
  if (missing) return lookFor(missing, context).absence;

  // A dependency with no alert of its own answers for its caller's.
  const alerting = [context, ...context.callers].find((view) => resultOf(view, 'alerts'));
  const ofAlerts = { ...context, ...alerting };
  const absences = predicts.flatMap((sign) => {
    const { findings, unknown, absence } = lookFor(sign, sign.alert ? ofAlerts : context);
    return findings.length === 0 && (sign.alert ? alerting : !unknown) ? absence : [];
  });
  const alerts = [...requires, ...supports, ...predicts].some(({ alert }) => alert)
    ? predicts.filter(({ alert }) => alert)
    : [{ alert: ['**'] }];
  const signs = [...requires, ...supports, ...predicts.filter(({ alert }) => !alert)];
  const explained = explainedBy.length > 0;
  return {
    findings: [
      // A failing dependency explains a caller's alerts, so they say nothing about the caller itself.
      ...(explained ? [] : alerts.flatMap((sign) => lookFor(sign, ofAlerts).findings)),
      ...signs.flatMap(find),
    ],
    doubts: [
      ...absences,
      ...against.flatMap((sign) => lookFor(sign, unblamed).findings[0]?.shows ?? []),
      ...(explained ? [`it depends on ${explainedBy.join(', ')}, also in trouble`] : []),
    ],
    blamed,
    harmless:
      blamed !== undefined && !signs.some((sign) => isSymptom(sign) && find(sign).length > 0),
  };
}

/**
 * Weighs a class on a suspect by the catalog's signs and the graph, or says why it cannot be the cause.
 * `preferring` names the change to blame, as `handle#item`, where several could be.
 */
export function weigh(
  investigation: Traced,
  failureClass: FailureClass,
  service: ServiceRef,
  preferring: string[] = [],
): Weighed | string {
  const { signals, suspects, observations, blames } = investigation;
  const view = viewOf(investigation, service);
  const blame = blames.get(service.name);
  const alerted = service.name === suspects[0]?.name;
  if (!blame || blame.share < LEAST_SHARE || !(alerted || isFailing(view)))
    return `the trouble does not lead to ${service.name}`;
  const preferred = ({ evidence: { handle, item } }: SuspectChange): number =>
    Number(preferring.includes(`${handle}#${item ?? ''}`));
  const changes = suspectChanges(view).sort((a, b) => preferred(b) - preferred(a));
  const found = weighSigns(failureClass, { ...view, callers: blame.callers, changes }, blame);
  if (typeof found === 'string') return found;

  const { findings, doubts, blamed, harmless } = found;
  const distinct = uniqueBy(findings, ({ shows }) => shows);
  const against = harmless ? [...doubts, 'nothing shows that the change did harm'] : doubts;
  // However many sources tell of a change, it is one coincidence until something shows harm.
  const weight = (harmless ? 1 : sourcesOf(distinct, observations)) - doubts.length;
  const hypothesis = {
    failureClass: failureClass.name,
    service,
    target: [blamed, ...findings].find((each) => each?.target)?.target ?? service.workload,
    evidence: distinct.map(({ handle, item, shows }) => ({ handle, item, shows })),
    against: against.length > 0 ? against : undefined,
    confidence: confidenceOf(signals, weight),
  };
  return { hypothesis, weight, blame, harmless };
}

/** How much of the failure it would account for, times how sure its evidence makes it. */
export function scoreOf({ weight, blame: { share, explainedBy } }: Weighed): number {
  return share * (explainedBy.length > 0 ? 0.25 : 1) * (1 - 0.5 ** Math.max(0, weight));
}
