import type { Evidence, Hypothesis, Target } from '../api/v1/diagnosis.ts';
import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { FailureClass, Sign } from '../config/catalog.ts';
import type { Finding } from '../evidence/definition.ts';
import { toolNamed } from '../evidence/list.ts';
import { isFailing, traceBlame, type Blame } from './blame.ts';
import { suspectChanges } from './changes.ts';
import { resultOf, viewOf, type Investigation } from './investigation.ts';
import { changeFor, checkOf, namesChange, type SignContext } from './signs.ts';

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

export type Weigh = (
  failureClass: FailureClass,
  service: ServiceRef,
  /** The change to blame, as `handle#item`, where several could be. */
  preferring?: string[],
) => Weighed | { refused: string };

function isSymptom(sign: Sign): boolean {
  return !namesChange(sign) && sign.workload !== 'healthy';
}

interface SignsSeen extends Pick<Weighed, 'harmless'> {
  target: Target;
  evidence: Evidence[];
  against: string[];
}

function weighSigns(
  { requires, supports, predicts, against, unless }: FailureClass,
  unblamed: SignContext,
  { explainedBy }: Blame,
): SignsSeen | { refused: string } {
  for (const check of unless.map(checkOf)) {
    const [seen] = check.find(unblamed);
    if (seen) return { refused: `it is ruled out, since ${seen.shows}` };
    if (check.isUnknown(unblamed))
      return { refused: 'a source that could rule it out gave nothing' };
  }
  const blamed = requires.flatMap((sign) => changeFor(sign, unblamed) ?? [])[0];
  const context = { ...unblamed, blamed, changedAt: blamed?.at };
  const find = (sign: Sign): Finding[] => checkOf(sign).find(context);
  const missing = requires.find((sign) => find(sign).length === 0);
  if (missing) return { refused: checkOf(missing).absence };

  // A dependency with no alert of its own answers for its caller's.
  const alerting = [context, ...context.callers].find((view) => resultOf(view, 'alerts'));
  const expect = (sign: Sign): Finding[] =>
    sign.alert ? checkOf(sign).find({ ...context, ...alerting }) : find(sign);
  const absent = predicts.filter(
    (sign) =>
      expect(sign).length === 0 && (sign.alert ? alerting : !checkOf(sign).isUnknown(context)),
  );
  const alerts = [...requires, ...supports, ...predicts].some(({ alert }) => alert)
    ? predicts.filter(({ alert }) => alert)
    : [{ alert: ['**'] }];
  const signs = [...requires, ...supports, ...predicts.filter(({ alert }) => !alert)];
  const findings = [
    // A failing dependency explains a caller's alerts, so they say nothing about the caller itself.
    ...(explainedBy.length > 0 ? [] : alerts.flatMap(expect)),
    ...signs.flatMap(find),
  ];
  const evidence = new Map(findings.map((found) => [found.shows, found]));
  return {
    target:
      [blamed, ...findings].find((found) => found?.target)?.target ?? context.service.workload,
    evidence: [...evidence.values()].map(({ handle, item, shows }) => ({ handle, item, shows })),
    against: [
      ...absent.map((sign) => checkOf(sign).absence),
      ...against.flatMap((sign) => checkOf(sign).find(unblamed)[0]?.shows ?? []),
      ...(explainedBy.length > 0
        ? [`it depends on ${explainedBy.join(', ')}, also in trouble`]
        : []),
    ],
    harmless:
      blamed !== undefined && !signs.some((sign) => isSymptom(sign) && find(sign).length > 0),
  };
}

/** Gives a function that weighs any class on any suspect, by the catalog's signs and the graph. */
export function weigherOf(investigation: Investigation): Weigh {
  const { signals, suspects, observations } = investigation;
  const blames = traceBlame(investigation);
  return (failureClass, service, preferring = []) => {
    const view = viewOf(investigation, service);
    const blame = blames.get(service.name);
    const alerted = service.name === suspects[0]?.name;
    if (!blame || blame.share < LEAST_SHARE || !(alerted || isFailing(view)))
      return { refused: `the trouble does not lead to ${service.name}` };
    const preferred = ({ handle, item }: Evidence): number =>
      Number(preferring.includes(`${handle}#${item ?? ''}`));
    const changes = suspectChanges(view).sort(
      (a, b) => preferred(b.evidence) - preferred(a.evidence),
    );
    const found = weighSigns(failureClass, { ...view, callers: blame.callers, changes }, blame);
    if ('refused' in found) return found;

    const { target, evidence, harmless } = found;
    const against = harmless
      ? [...found.against, 'nothing shows that the change did harm']
      : found.against;
    const sources = sourcesOf(evidence, observations);
    // However many sources tell of a change, it is one coincidence until something shows harm.
    const weight = (harmless ? 1 : sources) - found.against.length;
    const hypothesis = {
      failureClass: failureClass.name,
      service,
      target,
      evidence,
      against: against.length > 0 ? against : undefined,
      confidence: confidenceOf(signals, weight),
    };
    return { hypothesis, weight, blame, harmless };
  };
}

/** How much of the failure it would account for, times how sure its evidence makes it. */
export function scoreOf({ weight, blame: { share, explainedBy } }: Weighed): number {
  return share * (explainedBy.length > 0 ? 0.25 : 1) * (1 - 0.5 ** Math.max(0, weight));
}
