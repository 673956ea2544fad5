import type { Evidence, Hypothesis } from '../api/v1/diagnosis.ts';
import type { Signal } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import { uniqueBy } from '../base/lists.ts';
import type { FailureClass, Sign } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import type { Finding, ServiceView } from '../evidence/definition.ts';
import { toolNamed } from '../evidence/list.ts';
import { sameRef } from '../kinds/objects.ts';
import type { SuspectChange } from './changes/clues.ts';
import { suspectChanges } from './changes/suspects.ts';
import { resultOf, viewOf } from './investigation.ts';
import { changeFor, lookFor, namesChange, type SignContext } from './signs.ts';
import type { Trace, Traced } from './trace.ts';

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
  trace: Trace;
  blamed?: SuspectChange;
  /** Set when it rests on a change, and nothing shows that the change did harm. */
  harmless: boolean;
}

function isSymptom(sign: Sign): boolean {
  return !namesChange(sign) && sign.workload !== 'healthy';
}

interface Case extends Pick<Weighed, 'blamed' | 'harmless'> {
  findings: Finding[];
  doubts: string[];
}

/** The alerts that agree with a class, and whether one that it predicts is missing. */
function weighAlerts(
  { requires, supports, predicts }: FailureClass,
  context: SignContext,
): Pick<Case, 'findings' | 'doubts'> {
  const { trace, blamed, alerted } = context;
  // A dependency with no alert of its own answers for those of its callers, or of theirs.
  const alerting = [context, ...trace.callers, alerted].find((view) => resultOf(view, 'alerts'));
  const named = [...requires, ...supports, ...predicts].some(({ alert }) => alert);
  const sightings = (named ? predicts.filter(({ alert }) => alert) : [{ alert: ['**'] }]).map(
    (sign) => lookFor(sign, { ...context, ...alerting }),
  );
  // What an alert is called matters only where little else says what the trouble is.
  const matters = named && alerting && !blamed?.plain && !blamed?.failsPods;
  return {
    // A failing dependency explains a caller's alerts, so they say nothing about the caller itself.
    findings: trace.explainedBy.length > 0 ? [] : sightings.flatMap(({ findings }) => findings),
    doubts: sightings.flatMap(({ findings, absence }) => (matters && !findings[0] ? absence : [])),
  };
}

/** What the signs say for and against a class, or else why it does not fit. */
function weighSigns(failureClass: FailureClass, all: SignContext): Case | string {
  const { requires, supports, against, unless } = failureClass;
  const tied = { ...all, changes: all.changes.filter(({ strength }) => strength > 0) };
  for (const sign of unless) {
    const { findings, unknown } = lookFor(sign, tied);
    if (findings[0]) return `it is ruled out, since ${findings[0].shows}`;
    if (unknown) return 'a source that could rule it out gave nothing';
  }
  const blamed = requires.flatMap((sign) => changeFor(sign, all) ?? [])[0];
  const context = { ...(blamed ? all : tied), blamed, changedAt: blamed?.from };
  const find = (sign: Sign): Finding[] => lookFor(sign, context).findings;
  const missing = requires.find((sign) => find(sign).length === 0);
  if (missing) return lookFor(missing, context).absence;

  const predicts = failureClass.predicts.filter(({ alert }) => !alert);
  const absences = predicts
    .map((sign) => lookFor(sign, context))
    .flatMap(({ findings, unknown, absence }) =>
      findings.length === 0 && !unknown ? absence : [],
    );
  const alerts = weighAlerts(failureClass, context);
  const signs = [...requires, ...supports, ...predicts];
  const { explainedBy } = context.trace;
  // Any pod that is starting fails a few probes.
  const showsHarm = (sign: Sign): boolean =>
    isSymptom(sign) && find(sign).some(({ shows }) => !shows.startsWith('Unhealthy:'));
  return {
    findings: [
      ...alerts.findings,
      // What ties the change to the harm says most, and a pull request gives the first as its reason.
      ...(blamed ? [blamed.evidence, ...blamed.harms] : []),
      ...signs.flatMap(find),
    ],
    doubts: [
      ...alerts.doubts,
      ...absences,
      ...against.flatMap((sign) => lookFor(sign, tied).findings[0]?.shows ?? []),
      ...(explainedBy.length > 0
        ? [`it depends on ${explainedBy.join(', ')}, also in trouble`]
        : []),
      ...(blamed?.onlyTiming ? ['only its timing ties the change to the trouble'] : []),
      ...(blamed?.unseen ? [`Pullcord cannot see whether that ${blamed.target.kind} changed`] : []),
    ],
    blamed,
    harmless: blamed !== undefined && blamed.harms.length === 0 && !signs.some(showsHarm),
  };
}

/** A catalog with no class for the other changes would be left with no cause at all by one of them. */
export function hasClassFor({ sort }: SuspectChange, { failureClasses }: Config): boolean {
  const takesOthers = ({ requires }: FailureClass): boolean =>
    requires.some(({ change }) => change === 'other' || change === 'any');
  return sort !== 'other' || failureClasses.some(takesOthers);
}

/**
 * Weighs a class on a suspect by the catalog's signs and the graph, or says why it cannot be the cause.
 * `preferring` names the change to blame, as `handle#item`, where several could be.
 */
export function weigh(
  investigation: Traced,
  failureClass: FailureClass,
  view: ServiceView,
  preferring: string[] = [],
): Weighed | string {
  const { config, signals, suspects, observations, traces } = investigation;
  const { service } = view;
  const trace = traces.get(service.name);
  if (!trace || trace.share < LEAST_SHARE || !trace.implicated)
    return `the trouble does not lead to ${service.name}`;
  const preferred = ({ handle, item }: SuspectChange): number =>
    Number(preferring.includes(`${handle}#${item}`));
  const changes = suspectChanges(view)
    .filter((change) => hasClassFor(change, config))
    .sort((a, b) => preferred(b) - preferred(a));
  const alerted = viewOf(investigation, suspects[0] ?? service);
  const found = weighSigns(failureClass, { ...view, trace, changes, alerted });
  if (typeof found === 'string') return found;

  const { findings, doubts, harmless } = found;
  // A class that is about a state, such as no replicas, may name the change that led to it.
  const led = failureClass.supports.some(({ change }) => change === 'other')
    ? changes.find(({ sort, unseen }) => sort === 'other' && !unseen)
    : undefined;
  const blamed = found.blamed ?? led;
  const distinct = uniqueBy(findings, ({ shows }) => shows);
  // The state and that change are one fact.
  const counted = distinct.filter((finding) => found.blamed ?? finding !== led?.evidence);
  const against = harmless ? [...doubts, 'nothing shows that the change did harm'] : doubts;
  // However many sources tell of a change, it is one coincidence until something shows harm.
  const weight = (harmless ? 1 : sourcesOf(counted, observations)) - doubts.length;
  const seenAt = findings.find(({ target }) => target)?.target ?? service.workload;
  const hypothesis = {
    failureClass: failureClass.name,
    service,
    target: blamed ? { ...(sameRef(seenAt, blamed.target) && seenAt), ...blamed.target } : seenAt,
    change: blamed?.entry?.id,
    evidence: distinct.map(({ handle, item, shows }) => ({ handle, item, shows })),
    against: against.length > 0 ? against : undefined,
    confidence: confidenceOf(signals, weight),
  };
  return { hypothesis, weight, trace, blamed, harmless };
}

/** How much of the failure it would account for, times how sure its evidence makes it. */
export function scoreOf({ weight, trace: { share, explainedBy } }: Weighed): number {
  return share * (explainedBy.length > 0 ? 0.25 : 1) * (1 - 0.5 ** Math.max(0, weight));
}
