import type { Sign } from '../config/catalog.ts';
import { seenBy } from '../evidence/decode.ts';
import type { Finding, ServiceView, SignDefinition, Tool } from '../evidence/definition.ts';
import { toolNamed, TOOLS } from '../evidence/list.ts';
import { speaksOfExhaustion, type LogPattern } from '../evidence/log-patterns.ts';
import { PASSED_ON, readingsOf } from './anomaly.ts';
import { mentionsOf, type SuspectChange } from './changes.ts';
import { freshPatterns, resultOf } from './investigation.ts';
import { hasLocalProblem, logEvidence, passedOnTo, sortErrors } from './symptoms.ts';

/** One service, with what has been worked out about it from all the tools together. */
export interface SignContext extends ServiceView {
  callers: ServiceView[];
  /** The changes that could be the cause, the likeliest first. */
  changes: SuspectChange[];
  /** The change that the hypothesis blames. */
  blamed?: SuspectChange;
}

/** How to look for one sign, as the catalog wrote it. */
interface SignCheck {
  /** There is no evidence if it is absent, or if nothing could show it. */
  find(context: SignContext): Finding[];
  /** A sign that no working source could have shown is unknown, rather than absent. */
  isUnknown(context: SignContext): boolean;
  /** Says that it was looked for and is not there. */
  absence: string;
}

function anyFailed(tools: readonly Tool[], { observations }: ServiceView): boolean {
  return observations.some(
    ({ tool, result }) => result.status === 'failed' && tools.some(({ name }) => name === tool),
  );
}

export function namesChange(sign: Sign): boolean {
  return sign.change !== undefined || sign.workload === 'recent-rollout';
}

export function changeFor(sign: Sign, { changes }: SignContext): SuspectChange | undefined {
  const [likeliest] = changes;
  const from = (tool: string): SuspectChange | undefined =>
    changes.find((change) => change.tool === tool);
  if (sign.change === 'any') return likeliest;
  if (sign.change === 'commit') return from('commits');
  if (sign.workload === 'recent-rollout') return from('rollouts');
  if (sign.change !== 'config') return undefined;
  // A commit speaks for itself only where the cluster shows no change that it could have made.
  return from('config') ?? (likeliest?.configures ? likeliest : undefined);
}

function changeCheck(sign: Sign): SignCheck {
  const tools = sign.change ? TOOLS.filter(({ changes }) => changes) : [toolNamed('rollouts')];
  return {
    find(context) {
      const change = changeFor(sign, context);
      return change ? [change.evidence] : [];
    },
    isUnknown: (context) => anyFailed(tools, context),
    absence: 'no recent change is tied to the trouble',
  };
}

function patternsFor({ log, logged = [] }: Sign, view: ServiceView): LogPattern[] {
  if (!log)
    return freshPatterns(view).filter(({ sample }) =>
      logged.some((phrase) => sample.toLowerCase().includes(phrase.toLowerCase())),
    );
  const { own, passedOn } = sortErrors(view);
  if (log === 'exhaustion') return own.filter(speaksOfExhaustion);
  if (log === 'own-errors') return own;
  // They must be the main errors: last words if there are any, and otherwise most of the lines.
  const crashed = [...own, ...passedOn].some((pattern) => pattern.crashed);
  const lines = (patterns: LogPattern[]): number =>
    patterns.reduce((sum, pattern) => sum + (crashed && !pattern.crashed ? 0 : pattern.count), 0);
  return lines(passedOn) >= lines(own) && !hasLocalProblem(view) ? passedOn : [];
}

function logCheck(sign: Sign): SignCheck {
  return {
    find(context) {
      const { blamed } = context;
      const patterns = patternsFor(sign, context);
      const [best] = blamed
        ? patterns
            .filter(({ firstAt }) => firstAt >= blamed.at)
            .sort((a, b) => mentionsOf(blamed, b, context) - mentionsOf(blamed, a, context))
        : patterns;
      return logEvidence(context, best);
    },
    isUnknown: (context) => !resultOf(context, 'logs'),
    absence: `the log shows no ${sign.log ?? sign.logged?.join(' or ') ?? ''}`,
  };
}

const CALLERS_CHECK: SignCheck = {
  find: ({ callers }) => callers.flatMap(passedOnTo).slice(0, 3),
  isUnknown: ({ callers }) =>
    !callers.some((caller) => resultOf(caller, 'logs') ?? readingsOf(caller, PASSED_ON)[0]),
  absence: 'its callers show no trouble',
};

function toolCheck(tool: Tool, definition: SignDefinition, sign: Sign): SignCheck {
  const value = sign[definition.name as keyof Sign];
  return {
    find: (view) => definition.find(value, seenBy(tool, view.observations), view, sign),
    isUnknown: (view) =>
      definition.isUnknown?.(value, seenBy(tool, view.observations)) ?? anyFailed([tool], view),
    absence: definition.absence(value, sign),
  };
}

/** Signs that weigh several tools' results are checked here, and the rest by their own tool. */
export function checkOf(sign: Sign): SignCheck {
  if (namesChange(sign)) return changeCheck(sign);
  if (sign.log ?? sign.logged) return logCheck(sign);
  for (const tool of TOOLS) {
    const definition = tool.signs?.find(({ name }) => name in sign);
    if (definition) return toolCheck(tool, definition, sign);
  }
  return CALLERS_CHECK;
}
