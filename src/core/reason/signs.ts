import type { Sign } from '../config/catalog.ts';
import { seenBy } from '../evidence/decode.ts';
import type { Finding, ServiceView, Tool } from '../evidence/definition.ts';
import { toolNamed, TOOLS } from '../evidence/list.ts';
import { speaksOfExhaustion, type LogPattern } from '../evidence/log-patterns.ts';
import { PASSED_ON, readingsOf } from './anomaly.ts';
import { follows, type SuspectChange } from './changes/clues.ts';
import { suspectChanges } from './changes/suspects.ts';
import { lookForCondition } from './conditions.ts';
import { logEvidence, onePerSource, outweigh } from './harm.ts';
import { freshPatterns, resultOf } from './investigation.ts';
import { harmfulReferences } from './references.ts';
import { hasLocalProblem, passedOnTo, splitErrors } from './symptoms.ts';
import type { Trace } from './trace.ts';

/** One service, with what has been worked out about it from all the tools together. */
export interface SignContext extends ServiceView {
  trace: Trace;
  /** The service that the diagnosis began with. */
  alerted: ServiceView;
  /** The changes that could be the cause, the likeliest first. */
  changes: SuspectChange[];
  /** The change that the hypothesis blames. */
  blamed?: SuspectChange;
}

/** What came of looking for one sign. */
interface Sighting {
  /** There are none if it is absent, or if nothing could show it. */
  findings: Finding[];
  /** A sign that no working source could have shown is unknown, rather than absent. */
  unknown: boolean;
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
  if (sign.change === 'any') return likeliest;
  const found = changes.find(({ sort }) => sort === (sign.change ?? 'rollout'));
  if (!namesChange(sign)) return undefined;
  // A commit speaks for itself only where the cluster shows no change that it could have made.
  return found ?? (sign.change === 'config' && likeliest?.configures ? likeliest : undefined);
}

function lookForChange(sign: Sign, context: SignContext): Sighting {
  const tools = sign.change
    ? TOOLS.filter(({ changes, optional }) => changes && !optional)
    : [toolNamed('rollouts')];
  const change = changeFor(sign, context);
  return {
    findings: change ? [change.evidence] : [],
    unknown: anyFailed(tools, context),
    absence: 'no recent change is tied to the trouble',
  };
}

function lookForReference(context: SignContext): Sighting {
  const isAccountedFor = [context.changes, ...context.calls().map(suspectChanges)]
    .flat()
    .some(({ plain, unseen }) => plain && !unseen);
  const [found] = isAccountedFor ? [] : harmfulReferences(context);
  return {
    findings: found ? [found.finding, ...onePerSource(found.harms)] : [],
    unknown: false,
    absence: 'no broken reference accounts for it',
  };
}

function patternsFor({ log, logged = [] }: Sign, view: ServiceView): LogPattern[] {
  if (!log)
    return freshPatterns(view).filter(({ sample }) =>
      logged.some((phrase) => sample.toLowerCase().includes(phrase.toLowerCase())),
    );
  const { own, passedOn } = splitErrors(view);
  if (log === 'exhaustion') return own.filter(speaksOfExhaustion);
  if (log === 'own-errors') return own;
  return outweigh(passedOn, own) && !hasLocalProblem(view) ? passedOn : [];
}

function lookInLog(sign: Sign, context: SignContext): Sighting {
  const { blamed } = context;
  const patterns = patternsFor(sign, context);
  const [best] = blamed
    ? [...blamed.accountsFor, ...patterns].filter(
        (pattern) => patterns.includes(pattern) && follows(pattern, blamed),
      )
    : patterns;
  return {
    findings: logEvidence(context, best),
    unknown: !resultOf(context, 'logs'),
    absence: `the log shows no ${sign.log ?? sign.logged?.join(' or ') ?? ''}`,
  };
}

/** Signs that weigh several tools' results are looked for here, and the rest by their own tool. */
export function lookFor(sign: Sign, context: SignContext): Sighting {
  if (namesChange(sign)) return lookForChange(sign, context);
  if (sign.condition) {
    // A service with no workload, such as a managed database, is in none of these conditions.
    const unknown = anyFailed([toolNamed('workload')], context);
    return { ...lookForCondition(sign.condition, context), unknown };
  }
  if (sign.reference) return lookForReference(context);
  if (sign.log ?? sign.logged) return lookInLog(sign, context);
  for (const tool of TOOLS) {
    const definition = tool.signs?.find(({ name }) => name in sign);
    if (!definition) continue;
    const value = sign[definition.name as keyof Sign];
    const seen = seenBy(tool, context.observations);
    return {
      findings: definition.find(value, seen, context, sign),
      unknown: definition.isUnknown?.(value, seen) ?? anyFailed([tool], context),
      absence: definition.absence(value, sign),
    };
  }
  const { callers } = context.trace;
  return {
    findings: callers.flatMap(passedOnTo).slice(0, 3),
    unknown: !callers.some((each) => resultOf(each, 'logs') ?? readingsOf(each, PASSED_ON)[0]),
    absence: 'its callers show no trouble',
  };
}
