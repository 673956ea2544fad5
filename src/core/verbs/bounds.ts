import type { Observation } from '../api/v1/observation.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import type { ClusterEdit, Exec, GitEdit, Step } from '../api/v1/step.ts';
import { same } from '../base/json.ts';
import { present, unique } from '../base/lists.ts';
import { effectsOf } from '../edit/edit.ts';
import { manifestsOf, type Source } from '../edit/manifests/source.ts';
import { resultsOf } from '../evidence/results.ts';
import { sameRef } from '../kinds/objects.ts';
import type { Bound, Proposed } from './definition.ts';
import type { Action, AuthoredStep } from './fields.ts';
import { Cannot, Live, type Request } from './live.ts';
import { verbOf } from './verbs.ts';

/** The prediction holds the count that an edit of an autoscaler starts from. */
type Drafted = Omit<Request, 'action'> & Pick<Proposal, 'steps' | 'prediction'>;

/** The parts of an edit or a command that bounds hold, and what people call them. */
const PARTS = {
  target: 'target',
  path: 'path',
  within: 'path inside the text',
  after: 'value',
  container: 'container',
  argv: 'command',
  timeout: 'timeout',
  reverse: 'reverse',
};

function scalarsIn(value: unknown): unknown[] {
  return typeof value === 'object' && value ? Object.values(value).flatMap(scalarsIn) : [value];
}

/** It knows nothing of any one tool, so it holds for those of a later version too. */
function observedIn(observations: Observation[]): Proposed['wasObserved'] {
  const seen = new Set(
    observations.flatMap(({ result }) => (result.status === 'ok' ? scalarsIn(result.data) : [])),
  );
  return (value) => scalarsIn(value).every((scalar) => scalar === null || seen.has(scalar));
}

function partsOutOfBounds(made: ClusterEdit | Exec, bound: Bound): string[] {
  const [actual, allowed] = [made, bound].map((each): Record<string, unknown> => {
    const { kind, namespace, name } = each.target;
    return { ...each, target: { kind, namespace, name } };
  });
  return Object.entries(PARTS).flatMap(([key, part]) => {
    const [value, rule] = [actual?.[key], allowed?.[key]];
    const fits =
      typeof rule === 'function' ? (rule as (value: unknown) => boolean)(value) : same(value, rule);
    return fits ? [] : `has a ${part} that the catalog does not allow`;
  });
}

/** Every drafter takes a commit's files and diff, as they are, from the plan that a tool returned. */
function commitOutOfBounds(
  { manifests, files, diff, shows }: GitEdit,
  source: Source | undefined,
  observations: Observation[],
): string[] {
  if (!source) return ['is a commit, and the catalog does not say where the manifests are'];
  const { repository, branch, syncWithin, path } = source;
  const wasPlanned = resultsOf(observations, 'manifests').some(
    ({ arguments: { plan }, data }) =>
      same([plan.repository, plan.branch, plan.path], [repository, branch, path]) &&
      same([plan.changes, data], [shows, { files, diff }]),
  );
  return present(
    !same(manifests, { repository, branch, syncWithin }) &&
      "has another repository, branch or time to sync than the catalog's",
    !wasPlanned && "is not the commit that was planned for its edits at the catalog's path",
  );
}

/** For a verb that compares its steps with what a tool gave. */
function ownFlaws(authored: AuthoredStep, steps: Step[], live: Live): string[] {
  try {
    return verbOf(authored).flaws?.(authored, steps, live) ?? [];
  } catch (error) {
    if (error instanceof Cannot) return [`could not have been drafted: ${error.message}`];
    throw error;
  }
}

/** `all` are the steps that one authored step became. */
function stepOutOfBounds(
  authored: AuthoredStep,
  all: Step[],
  drafted: Drafted & Request,
  source: Source | undefined,
  observations: Observation[],
): string[] {
  const { service, parameters, prediction } = drafted;
  const { workload } = service;
  const wasObserved = observedIn(observations);
  const verb = verbOf(authored);
  if (!verb.bounds)
    return [
      ...ownFlaws(authored, all, new Live(drafted, source, observations)),
      ...all.flatMap((step) =>
        'files' in step ? commitOutOfBounds(step, source, observations) : [],
      ),
    ];
  const isStuckPods = (step: Step, index: number): boolean =>
    'pods' in step &&
    same([step.pods, index], ['stuck', all.length - 1]) &&
    sameRef(step.target, workload) &&
    wasObserved(step.target.uid);
  const steps = verb.replacesStuckPods?.(authored)
    ? all.filter((step, index) => !isStuckPods(step, index))
    : all;
  if (steps.some((step) => 'pods' in step || 'edits' in step))
    return ['makes other edits than the catalog allows'];
  const commit = steps.find((step) => 'files' in step);
  const made = steps.flatMap((step): (ClusterEdit | Exec)[] =>
    'argv' in step ? [step] : effectsOf(step),
  );
  const bounds = verb.bounds(authored, {
    workload,
    parameters,
    replicas: prediction.pods.before,
    inGit: commit !== undefined,
    edits: steps.flatMap(effectsOf),
    wasObserved,
  });
  const places = new Set(made.map((each) => JSON.stringify('path' in each && each.path)));
  const isWhole = made.length === bounds.length && places.size === made.length;
  if (!isWhole || made.some((each) => each.verb !== verb.name) || (commit && steps.length > 1))
    return ['makes other edits than the catalog allows'];
  if (commit && (verb.whenOwned ?? 'in-git') !== 'in-git')
    return ['is a commit, which that verb never makes'];
  return present(
    ...made.flatMap((each, index) => (bounds[index] ? partsOutOfBounds(each, bounds[index]) : [])),
    !made.every((each) => wasObserved([each.target.uid, 'before' in each ? each.before : null])) &&
      'starts from an object or a value that no tool returned',
    ...(commit ? commitOutOfBounds(commit, source, observations) : []),
  );
}

/** The steps that each authored one became, or nothing if they are not of its verbs, in its order. */
function groupSteps(authored: AuthoredStep[], steps: Step[]): Step[][] | undefined {
  const rest = [...steps];
  const groups = authored.map(({ verb }, index) => {
    const other = rest.findIndex((step) => step.verb !== verb);
    const run = other < 0 ? rest.length : other;
    // Those that an action can have twice become one step each.
    return rest.splice(0, authored[index + 1]?.verb === verb ? Math.min(run, 1) : run);
  });
  return rest.length === 0 && groups.every(({ length }) => length > 0) ? groups : undefined;
}

/**
 * Why no drafter could have made these steps of this action. What the live state decides, such as a
 * value before or the release to go back to, need only be somewhere in the observations.
 */
export function stepsOutOfBounds(
  action: Action,
  drafted: Drafted,
  config: { manifests: Source[] },
  observations: Observation[],
): string[] {
  const groups = groupSteps(action.steps, drafted.steps);
  const verbs = (steps: { verb: string }[]): string => steps.map(({ verb }) => verb).join(', ');
  if (!groups)
    return [
      `Its steps are ${verbs(drafted.steps)}, and those of ${action.name} are ${verbs(action.steps)}`,
    ];
  const source = manifestsOf(config, drafted.environment, drafted.service.name);
  return action.steps.flatMap((authored, index) =>
    unique(
      stepOutOfBounds(authored, groups[index] ?? [], { ...drafted, action }, source, observations),
    ).map((flaw) => `Step ${index + 1} of ${action.name} (${authored.verb}) ${flaw}`),
  );
}
