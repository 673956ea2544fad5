import { z } from 'zod';
import type { Decline, Evidence, Hypothesis } from '../api/v1/diagnosis.ts';
import type { Observation } from '../api/v1/observation.ts';
import { uniqueBy } from '../base/lists.ts';
import type { Config } from '../config/config.ts';
import { edgesOf, neighboursOf } from '../config/graph.ts';
import { serviceOf } from '../config/services.ts';
import { toolNamed } from '../evidence/list.ts';
import { readObservation } from '../evidence/results.ts';
import { clearedChanges, suspectChanges } from './changes/suspects.ts';
import { viewOf, type Investigation } from './investigation.ts';
import { confidenceOf, hasClassFor, scoreOf, sourcesOf, weigh, type Weighed } from './rank.ts';
import { symptomsOf } from './symptoms.ts';
import { traceFailure, type Traced } from './trace.ts';

/**
 * A cause that a reasoner puts forward. Nothing in it is trusted. Any other field is dropped unread,
 * so a target or a magnitude has no way in.
 */
export const Candidate = z.object({
  failureClass: z.string().max(100),
  service: z.string().max(253),
  /** `handle#item` names one commit, revision or ConfigMap within an observation. */
  handles: z.array(z.string().max(600)).max(12),
  confidence: z.number().min(0).max(1).optional(),
});
type Candidate = z.infer<typeof Candidate>;

/** A second opinion, as saved investigations store it. */
export const Refinement = z.object({
  /** The likeliest first. With none, the refiner abstains, and so does the diagnosis. */
  claims: z.array(Candidate),
  /** For the first candidate. It is taken only if it is among the actions that fit. */
  action: z.string().optional(),
});
export type Refinement = z.infer<typeof Refinement>;

export interface Ranking {
  /** The likeliest first. */
  hypotheses: Hypothesis[];
  /** Set when the first hypothesis is not good enough to name as the cause. */
  abstention?: Decline;
  rejected: string[];
  /** Recent changes that are not the cause. */
  cleared: Evidence[];
}

/** One source can be a coincidence. */
const LEAST_WEIGHT = 2;

/** A cause in another service that scores this near to the best is as likely. */
const AS_LIKELY = 0.95;

const MAX_HYPOTHESES = 6;
const MAX_REJECTED = 6;
const MAX_CLEARED = 4;

export function causeName({ failureClass, service }: Hypothesis): string {
  return `${failureClass} in ${service.name}`;
}

export function candidateOf({ failureClass, service, evidence }: Hypothesis): Candidate {
  const handles = evidence.map(({ handle, item }) => (item ? `${handle}#${item}` : handle));
  return { failureClass, service: service.name, handles };
}

/** Whether it shows the present state of the service, or of one that it calls or that calls it. */
export function isLiveNear(observation: Observation, service: string, config: Config): boolean {
  const seen = readObservation(observation);
  const near = [service, ...neighboursOf(edgesOf(config), service)];
  return seen?.tool.role === 'live' && near.includes(serviceOf(config, seen.arguments).name);
}

/** The observation that a citation names, if a tool really returned it. */
export function resolveHandle(cited: string, observations: Observation[]): Observation | undefined {
  return observations.find((found) => {
    const seen = readObservation(found);
    const items = seen?.tool.changes?.items(seen.data) ?? [];
    return found.handle === cited || items.some((item) => `${found.handle}#${item}` === cited);
  });
}

/** A reason never repeats a name that the catalog does not know, since a model wrote it. */
function check(candidate: Candidate, investigation: Traced): Weighed | string {
  const { config, observations, suspects, signals } = investigation;
  const failureClass = config.failureClasses.find(({ name }) => name === candidate.failureClass);
  const service = suspects.find(({ name }) => name === candidate.service);
  if (!failureClass) return 'a failure class that the catalog does not have';
  if (!service) return `${failureClass.name} in a service that is not a suspect`;
  const refuse = (why: string): string => `${failureClass.name} in ${service.name}: ${why}`;

  const cited = candidate.handles.flatMap((handle) => resolveHandle(handle, observations) ?? []);
  if (cited.length < candidate.handles.length) return refuse('it cites what no tool returned');
  const view = viewOf(investigation, service);
  const weighed = weigh(investigation, failureClass, view, candidate.handles);
  if (typeof weighed === 'string') return refuse(weighed);
  const { hypothesis } = weighed;
  const blamable = candidateOf(hypothesis).handles;
  if (candidate.handles.some((handle) => handle.includes('#') && !blamable.includes(handle)))
    return refuse('it blames a change that came too late, or that nothing ties to the trouble');

  const isCited = ({ handle }: Evidence): boolean => cited.some((found) => found.handle === handle);
  const isListed = ({ handle }: Evidence): boolean =>
    hypothesis.evidence.some((listed) => listed.handle === handle);
  const unlisted = symptomsOf(view)
    .filter((symptom) => isCited(symptom) && !isListed(symptom))
    .slice(0, 1);
  const evidence = [...hypothesis.evidence, ...unlisted];
  const carried = cited.some(
    (found) =>
      evidence.some(({ handle }) => handle === found.handle) &&
      isLiveNear(found, service.name, config),
  );
  if (!carried) return refuse('it cites nothing live that shows it, there or in a neighbour');

  // A symptom that the class does not list adds one source at most, and cannot convict a change.
  const gain = sourcesOf(evidence, observations) - sourcesOf(hypothesis.evidence, observations);
  const weight = weighed.weight + (weighed.harmless || hypothesis.against ? 0 : gain);
  const confidence = confidenceOf(signals, weight, candidate.confidence);
  return { ...weighed, weight, hypothesis: { ...hypothesis, evidence, confidence } };
}

function whyNoCause(best: Weighed | undefined, investigation: Traced): Decline {
  const { config, suspects, observations, traces } = investigation;
  for (const { handle, tool: name, result } of observations) {
    const tool = toolNamed(name);
    if (result.status !== 'failed' || tool?.role === 'background' || tool?.optional) continue;
    const reason = `no cause is clear, and ${handle} failed: ${result.error}`;
    return { code: 'source-failed', reason };
  }
  const unclassed = suspects
    .flatMap((service) => suspectChanges(viewOf(investigation, service)))
    .find((change) => change.plain && !hasClassFor(change, config));
  if (unclassed) {
    const reason = `${unclassed.what}, and the catalog has no failure class for such a change. pullcord upgrade offers one`;
    return { code: 'weak-evidence', reason };
  }
  if (best) {
    const { against } = best.hypothesis;
    const reason = against
      ? `it could be ${causeName(best.hypothesis)}, but ${against.join(', and ')}`
      : `only one source points to ${causeName(best.hypothesis)}`;
    return { code: 'weak-evidence', reason };
  }
  const [alerted] = traces.values();
  const failing = alerted?.explainedBy.join(', ') ?? '';
  return {
    code: 'weak-evidence',
    reason: `no failure class in the catalog matches what was observed${failing && `, and it depends on ${failing}, also in trouble`}`,
  };
}

/** Two classes that blame the same change are two names for one cause. So are a commit and what it changed. */
function sayTheSame(a: Weighed, b: Weighed): boolean {
  const changeOf = ({ hypothesis }: Weighed): string | undefined =>
    hypothesis.change ?? candidateOf(hypothesis).handles.find((handle) => handle.includes('#'));
  const applied = (commit: Weighed, other: Weighed): boolean =>
    commit.trace === other.trace && commit.blamed?.sort === 'commit' && isConvicted(other);
  return (
    causeName(a.hypothesis) === causeName(b.hypothesis) ||
    (changeOf(a) !== undefined && changeOf(a) === changeOf(b)) ||
    applied(a, b) ||
    applied(b, a)
  );
}

/** Whether it blames a change that more than the order of events ties to the harm. */
function isConvicted({ blamed, hypothesis }: Weighed): boolean {
  return blamed?.plain === true && blamed.sort !== 'commit' && !hypothesis.against;
}

function likeliestFirst(a: Weighed, b: Weighed): number {
  return scoreOf(b) - scoreOf(a) || Number(isConvicted(b)) - Number(isConvicted(a));
}

function isRival(other: Weighed, best: Weighed): boolean {
  if (sayTheSame(other, best) || other.weight < LEAST_WEIGHT) return false;
  // A class that blames no change says again what the convicted one did, or tells of the trouble before it.
  if ((isConvicted(best) || best.blamed?.isSecondFault) && !other.blamed) return false;
  return other.hypothesis.service.name === best.hypothesis.service.name
    ? other.weight >= best.weight
    : scoreOf(other) >= AS_LIKELY * scoreOf(best);
}

function describe({ hypothesis, blamed }: Weighed): string {
  return `${causeName(hypothesis)}${blamed ? ` (${blamed.what})` : ''}`;
}

/** What is as likely as the best, in words. */
function rivalOf(best: Weighed, ranked: Weighed[]): string | undefined {
  const rival = ranked.find((other) => isRival(other, best));
  if (rival) return `the evidence points as much to ${describe(rival)} as to ${describe(best)}`;
  const { what, rival: other } = best.blamed ?? {};
  return other && `nothing tells two changes apart: ${what ?? ''}, and ${other}`;
}

/** Every failure class whose signs are seen on a suspect. Ties keep the catalog's order. */
function builtInCandidates(investigation: Traced): Candidate[] {
  const { suspects, config } = investigation;
  return suspects
    .map((service) => viewOf(investigation, service))
    .flatMap((view) => config.failureClasses.map((each) => weigh(investigation, each, view)))
    .filter((found) => typeof found !== 'string')
    .sort(likeliestFirst)
    .map(({ hypothesis }) => candidateOf(hypothesis));
}

/**
 * The one way from candidates to a diagnosis. A refiner's are checked like the built-in ones and
 * ranked among them, so it can add a cause or cast doubt, and can never hide a rival.
 */
export function gate(investigation: Investigation, refined?: Candidate[]): Ranking {
  const traced = traceFailure(investigation);
  const results = (refined ?? []).map((candidate) => check(candidate, traced));
  const builtIn = builtInCandidates(traced).map((candidate) => check(candidate, traced));
  const nameOf = ({ hypothesis }: Weighed): string => causeName(hypothesis);
  const ranked = [...results, ...builtIn]
    .filter((result) => typeof result !== 'string')
    .filter((one, _index, all) => one === all.find((other) => nameOf(other) === nameOf(one)))
    .sort(likeliestFirst);
  const cleared = investigation.suspects
    .flatMap((service) => clearedChanges(viewOf(investigation, service)))
    .filter(({ item }) => !ranked.some(({ hypothesis }) => hypothesis.change === item));
  const ranking = (abstention?: Decline): Ranking => ({
    hypotheses: ranked.slice(0, MAX_HYPOTHESES).map(({ hypothesis }) => hypothesis),
    abstention,
    rejected: results.filter((result) => typeof result === 'string').slice(0, MAX_REJECTED),
    cleared: uniqueBy(cleared, ({ shows }) => shows).slice(0, MAX_CLEARED),
  });

  const [best] = ranked;
  if (!best || best.weight < LEAST_WEIGHT) return ranking(whyNoCause(best, traced));
  const doubt = (code: Decline['code'], reason: string): Ranking => ranking({ code, reason });
  const name = nameOf(best);
  const rival = rivalOf(best, ranked);
  if (rival !== undefined) return doubt('ambiguous', rival);
  if (refined?.length === 0)
    return doubt('weak-evidence', `the signs point to ${name}, but the model found no cause`);
  const favoured = results.find((result) => typeof result !== 'string');
  if (favoured && !sayTheSame(favoured, best))
    return doubt('ambiguous', `the signs point to ${name}, and the model to ${nameOf(favoured)}`);
  return ranking();
}
