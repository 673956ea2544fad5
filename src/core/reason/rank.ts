import type { Evidence, Hypothesis } from '../api/v1/diagnosis.ts';
import type { ServiceRef } from '../api/v1/incident.ts';
import type { FailureClass, Sign } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { edgesOf } from '../config/graph.ts';
import { isFailing, traceBlame, type Blame } from './blame.ts';
import { culpritsOf } from './changes.ts';
import { confidenceOf, sourcesOf } from './confidence.ts';
import { look, sceneOf, type Investigation } from './scene.ts';
import {
  alertSign,
  culpritFor,
  describeAbsence,
  findSign,
  isUnknown,
  namesChange,
  type Setting,
} from './signs.ts';

/** A dependency to which less of the trouble leads is a bystander. */
const LEAST_SHARE = 0.2;

/** A hypothesis, with what it is ranked by. */
export interface Weighed {
  hypothesis: Hypothesis;
  /** Independent sources for it, less what speaks against it. */
  weight: number;
  standing: Blame;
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

function weighSigns(
  { requires, supports, predicts, against, unless }: FailureClass,
  unblamed: Setting,
  { explainedBy }: Blame,
): { evidence: Evidence[]; against: string[]; harmless: boolean } | { refused: string } {
  for (const sign of unless) {
    const [seen] = findSign(sign, unblamed);
    if (seen) return { refused: `it is ruled out, since ${seen.shows}` };
    if (isUnknown(sign, unblamed))
      return { refused: 'a source that could rule it out gave nothing' };
  }
  const blamed = requires.flatMap((sign) => culpritFor(sign, unblamed) ?? [])[0];
  const setting = { ...unblamed, blamed };
  const find = (sign: Sign): Evidence[] => findSign(sign, setting);
  const missing = requires.find((sign) => find(sign).length === 0);
  if (missing) return { refused: describeAbsence(missing) };

  // A dependency with no alert of its own answers for its caller's.
  const alerting = [setting, ...setting.callers].find((scene) => look(scene, 'alerts'));
  const expect = (sign: Sign): Evidence[] =>
    sign.alert ? alertSign(sign.alert, alerting ?? setting) : find(sign);
  const absent = predicts.filter(
    (sign) => expect(sign).length === 0 && (sign.alert ? alerting : !isUnknown(sign, setting)),
  );
  const signs = [...requires, ...supports, ...predicts];
  const alerts = signs.some(({ alert }) => alert)
    ? predicts.filter(({ alert }) => alert)
    : [{ alert: ['**'] }];
  const predicted = predicts.filter(({ alert }) => !alert);
  const seen = [...requires, ...supports, ...predicted];
  const evidence = [
    // A failing dependency explains a caller's alerts, so they say nothing about the caller itself.
    ...(explainedBy.length > 0 ? [] : alerts.flatMap(expect)),
    ...seen.flatMap(find),
  ];
  return {
    evidence: [...new Map(evidence.map((item) => [item.shows, item])).values()],
    against: [
      ...absent.map(describeAbsence),
      ...against.flatMap((sign) => findSign(sign, unblamed).slice(0, 1)).map(({ shows }) => shows),
      ...(explainedBy.length > 0
        ? [`it depends on ${explainedBy.join(', ')}, also in trouble`]
        : []),
    ],
    harmless:
      blamed !== undefined && !seen.some((sign) => isSymptom(sign) && find(sign).length > 0),
  };
}

/** Gives a function that weighs any class on any suspect, by the catalog's signs and the graph. */
export function weigherOf(investigation: Investigation, config: Config): Weigh {
  const { signals, suspects, observations } = investigation;
  const standings = traceBlame(investigation, edgesOf(config));
  return (failureClass, service, preferring = []) => {
    const scene = sceneOf(investigation, service);
    const standing = standings.get(service.name);
    const alerted = service.name === suspects[0]?.name;
    if (!standing || standing.share < LEAST_SHARE || !(alerted || isFailing(scene)))
      return { refused: `the trouble does not lead to ${service.name}` };
    const preferred = ({ handle, item }: Evidence): number =>
      Number(preferring.includes(`${handle}#${item ?? ''}`));
    const culprits = culpritsOf(scene).sort(
      (a, b) => preferred(b.evidence) - preferred(a.evidence),
    );
    const found = weighSigns(
      failureClass,
      { ...scene, callers: standing.callers, culprits },
      standing,
    );
    if ('refused' in found) return found;

    const { evidence, harmless } = found;
    const against = harmless
      ? [...found.against, 'nothing shows that the change did harm']
      : found.against;
    const sources = sourcesOf(evidence, observations);
    // However many sources tell of a change, it is one coincidence until something shows harm.
    const weight = (harmless ? 1 : sources) - found.against.length;
    const hypothesis = {
      failureClass: failureClass.name,
      service,
      evidence,
      against: against.length > 0 ? against : undefined,
      confidence: confidenceOf({ signals, weight }),
    };
    return { hypothesis, weight, standing, harmless };
  };
}

/** How much of the trouble it would account for, times how sure its evidence makes it. */
export function scoreOf({ weight, standing: { share, explainedBy } }: Weighed): number {
  return share * (explainedBy.length > 0 ? 0.25 : 1) * (1 - 0.5 ** Math.max(0, weight));
}

/** Every failure class whose signs are seen on a suspect, likeliest first. Ties keep the catalog's order. */
export function rankCauses(investigation: Investigation, config: Config): Weighed[] {
  const weigh = weigherOf(investigation, config);
  return investigation.suspects
    .flatMap((service) => config.failureClasses.map((failureClass) => weigh(failureClass, service)))
    .filter((found) => 'hypothesis' in found)
    .sort((a, b) => scoreOf(b) - scoreOf(a));
}
