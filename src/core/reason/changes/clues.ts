import { UNSET } from '../../api/v1/change.ts';
import type { Evidence } from '../../api/v1/diagnosis.ts';
import type { FieldChange, Revision } from '../../api/v1/workload.ts';
import { present } from '../../base/lists.ts';
import { MINUTE, SECOND, type Duration, type Time } from '../../base/time.ts';
import { namesIn } from '../../evidence/changes/names.ts';
import type { ServiceView } from '../../evidence/definition.ts';
import {
  speaksOfCredential,
  speaksOfDependency,
  wasUsual,
  type LogPattern,
} from '../../evidence/log-patterns.ts';
import { spelled } from '../../redact/settings.ts';
import { PASSED_ON, slowdownInLog } from '../anomaly.ts';
import { failsSilently, isPassedOn } from '../calls.ts';
import {
  beganAt,
  errors,
  outweigh,
  ownErrors,
  problems,
  rises,
  routineOf,
  warnings,
  type Harm,
} from '../harm.ts';
import { freshErrors, RECENT_CHANGE, resultOf } from '../investigation.ts';
import { namesKey, namesValue, quotes } from '../mention.ts';
import { broke, harmfulReferences } from '../references.ts';
import { effectsOf, raised } from './effects.ts';
import { dotted, overlap, type SeenChange, type Timeline } from './timeline.ts';

/** What each kind of clue counts for. Those from `effect` up say more than the order of events. */
export const WEIGHTS = { reference: 8, named: 6, effect: 3, 'from-start': 2, followed: 1 } as const;

/** Something that ties a change to the harm. */
export interface Clue {
  kind: keyof typeof WEIGHTS;
  harms: Harm[];
  field?: FieldChange;
  /** Set when the harm can come any time after the change. */
  waits?: boolean;
}

/** A change that could be the cause. */
export interface SuspectChange extends SeenChange {
  /** What its clues add up to. With none, it is only recent. */
  strength: number;
  /** Set when more than the order of events ties it to the harm. */
  plain: boolean;
  /** Set when it is suspect for nothing but the errors that followed it, which may be chance. */
  onlyTiming?: boolean;
  /** Set when it was made during other trouble, and brought its own. */
  isSecondFault?: boolean;
  /** Set when pods that run with it are failing. */
  failsPods?: boolean;
  evidence: Evidence;
  harms: Evidence[];
  /** The errors that it plainly accounts for, even if they are about a dependency. */
  accountsFor: LogPattern[];
  /** Another change that the evidence points to as much. */
  rival?: string;
}

/** A suspect, with what it is told from others by. */
export interface Assessed extends SuspectChange {
  clues: Clue[];
  tookEffect: Time;
  /** When the trouble that it is suspected of began. */
  began: Time;
  /** For a commit, how many lines of the log speak of it. */
  lines?: number;
}

export function onlyFollowed(clues: Clue[]): boolean {
  return clues.length > 0 && clues.every(({ kind }) => kind === 'followed');
}

/** When the harm in these clues began, or `Infinity` if none says. */
export function firstHarm(clues: Clue[]): Time {
  return Math.min(...clues.flatMap(({ harms }) => harms.map(({ since = Infinity }) => since)));
}

/** Whether the service began to log it after the change. */
export function follows(pattern: LogPattern, { from, at }: SeenChange): boolean {
  return beganAt(pattern) >= from && wasUsual(pattern, at) !== true;
}

function cameAfter({ since, until = Infinity, pattern }: Harm, change: SeenChange): boolean {
  if (pattern && !follows(pattern, change)) return false;
  return (since ?? until) >= (change.entry?.dueAt ?? change.from);
}

/** Whether the service's own code reads what was changed. */
export function isRead({ sort, target, action }: SeenChange): boolean {
  return action !== 'created' && (sort !== 'other' || target.kind === 'Secret');
}

/** The variable, or the key and the file that it is in. */
export function keysOf(field: FieldChange): string[] {
  const [part, ...names] = namesIn(field.field).filter((name) => !/^(?:line )?\d+$/.test(name));
  if (part === 'data') return present(names.at(-1), names[0]);
  return present(/\.env\.(.+?)(?:\.value.*)?$/.exec(dotted(field))?.[1]);
}

/** An object is often named for its service, or with a common word. */
function namesObject(
  { target, action, sort }: SeenChange,
  text: string,
  view: ServiceView,
): boolean {
  if (action !== 'deleted' && sort !== 'config' && target.kind !== 'Secret') return false;
  const isService = [view, ...view.calls()].some(({ service }) => service.name === target.name);
  const saysKind = text.toLowerCase().replaceAll(' ', '').includes(target.kind.toLowerCase());
  return quotes(text, target.name) && (saysKind || (/[-.]/.test(target.name) && !isService));
}

function named(change: SeenChange, view: ServiceView): Clue[] {
  if (change.action === 'created') return [];
  const everyday = [view.service.name, ...routineOf(view).map(({ sample }) => sample)].join(' ');
  const said = [
    ...errors(view, (each) => !speaksOfDependency(each) || !isPassedOn(each, view)),
    ...problems(view),
    // This one names the image and the container, whatever is wrong with them.
    ...warnings(view, /^(?!BackOff)/),
  ];
  const names = ({ text, pattern }: Harm, field: FieldChange): boolean => {
    const { from = UNSET, to = UNSET } = field;
    const loosely = pattern !== undefined && !speaksOfDependency(pattern);
    // A call that fails may well say how long it waited, or how often it tried.
    if (pattern && !loosely && raised(field) && !/port$/i.test(dotted(field))) return false;
    return (
      keysOf(field).some((key) => namesKey(key, text, everyday, loosely)) ||
      namesValue(to, from, text, everyday) ||
      // A call that fails at the old address was not moved by the change.
      (loosely && namesValue(from, to, text, everyday))
    );
  };
  const fields = isRead(change) ? change.fields.filter(({ field }) => !/metadata/.test(field)) : [];
  return [
    ...fields.map((field) => ({ field, harms: said.filter((harm) => names(harm, field)) })),
    { harms: said.filter(({ text }) => namesObject(change, text, view)) },
  ].map(({ harms, ...rest }) => ({
    kind: 'named',
    harms,
    waits: harms.some(({ pattern }) => !pattern),
    ...rest,
  }));
}

/** For how long the log shows it doing its daily work between two times. */
export function served(view: ServiceView, from: Time, to: Time): Duration {
  const spans = routineOf(view).map(
    ({ firstAt, lastAt }) => Math.min(to, lastAt) - Math.max(from, firstAt),
  );
  return Math.max(0, ...spans);
}

/** A pod that fails this soon, having served for no longer than `A_MOMENT`, failed from its start. */
const YOUNG = 2 * MINUTE;
export const A_MOMENT = 5 * SECOND;

export function isFromStart(view: ServiceView, start: Time, began: Time): boolean {
  return (
    began >= start - A_MOMENT && began - start <= YOUNG && served(view, start, began) <= A_MOMENT
  );
}

/** A kubelet takes a minute or two to refresh a mounted file, and a rollout as long to stop old pods. */
export const TAKES_EFFECT = 2 * MINUTE;

const OF_CONFIG = /\bconfig|\bsettings?\b|ya?ml|toml|JSON/i;

/** What a mistake in code throws, rather than a fault in its surroundings. */
export const OF_CODE =
  /\b(?:Type|Reference|Range|Attribute|Name|Key|Index|Import|ZeroDivision|NoMethod|NoSuchMethod|NoClassDefFound)Error\b|NullPointer|NullReference|ClassCast|OutOfBounds|\bpanic|nil pointer|index out of (?:range|bounds)/;

const FOR_PEOPLE = /(?:^|_)(?:title|message|text|caption|heading|description|greeting|notice)$/i;

/** Whether the edit is too slight to give this error. Code may look up any other value, or branch on it. */
function isTooSlight(field: FieldChange, error: string): boolean {
  const values = [field.from ?? UNSET, field.to ?? UNSET];
  if (values.every((value) => Number(value) > 0))
    return OF_CODE.test(error) && !/range|bounds|index/i.test(error);
  const isText = (value: string): boolean =>
    value !== UNSET && !/^(?:true|false|null|)$/i.test(value);
  return FOR_PEOPLE.test(spelled(keysOf(field)[0] ?? '')) && values.every(isText);
}

/** Whether an edit of a mounted file could be why the pods of a release fail from their start. */
function sharesStart(edit: SeenChange, { pattern, text }: Harm, start: Time): boolean {
  const { fields, at } = edit;
  const isOfConfig = OF_CONFIG.test(text);
  if (!isOfConfig && fields.length > 0 && fields.every((each) => isTooSlight(each, text)))
    return false;
  // Old pods had it too and were well, unless it had yet to reach them, or they read it only once.
  const isReadOnce = !pattern || pattern.crashed === true || isOfConfig;
  return start - at < (isReadOnce ? RECENT_CHANGE : TAKES_EFFECT);
}

/** Whether pods started with the change and are ready, before a later rollout made those that fail at `start`. */
function startedWell(
  change: SeenChange,
  view: ServiceView,
  { changes }: Timeline,
  start: Time,
): boolean {
  const { firstStart = 0, replicas } = resultOf(view, 'workload')?.data ?? {};
  const isLater = ({ rolledOutAt }: Revision): boolean =>
    rolledOutAt > firstStart + A_MOMENT && rolledOutAt <= start;
  const revisions = resultOf(view, 'rollouts')?.data ?? [];
  const wasReplaced = changes.some(
    (next) => next.at > change.at && next.from <= firstStart && overlap(next, change),
  );
  return (
    firstStart >= change.from &&
    !wasReplaced &&
    (replicas?.ready ?? 0) > 0 &&
    revisions.some(isLater)
  );
}

/** The harm that came with the start of pods that were the first to run with the change. */
function fromStart(
  change: SeenChange,
  harms: Harm[],
  view: ServiceView,
  timeline: Timeline,
): Harm[] {
  const oldestFailing = resultOf(view, 'workload')?.data.oldestTroubledPod;
  return harms.filter((harm) => {
    const { since, pattern } = harm;
    const start = pattern ? timeline.starts.findLast((at) => at <= (since ?? 0)) : oldestFailing;
    if (start === undefined) return false;
    const began = since ?? start;
    if (pattern ? !isFromStart(view, start, began) : began - start > YOUNG) return false;
    if ((!pattern || pattern.crashed) && startedWell(change, view, timeline, start)) return false;
    if (change.sort === 'rollout') return start >= change.from;
    const released = timeline.changes.find(
      ({ sort, from, at }) => sort === 'rollout' && from <= start && start - at < YOUNG,
    );
    // Pods had started with the edit before the release, and did not log this.
    const wasTried = timeline.starts.some(
      (at) => at >= change.from && at < (released?.from ?? 0) - A_MOMENT,
    );
    if (released && pattern && wasTried && wasUsual(pattern, released.at) === false) return false;
    return change.atStart === true || !released || sharesStart(change, harm, start);
  });
}

/** Whether these errors are mainly about something that the service calls. */
export function blamesDependency(patterns: LogPattern[]): boolean {
  const own = patterns.filter((pattern) => !speaksOfDependency(pattern));
  return outweigh(patterns.filter(speaksOfDependency), own);
}

/** Any fault of the service's own code may come of a change to what it runs with. */
function ownTrouble(change: SeenChange, view: ServiceView, timeline: Timeline): Clue[] {
  if (!isRead(change)) return [];
  const isRollout = change.sort === 'rollout';
  const failing = problems(view, 'crash-looping', 'running-but-unready', 'oom-killed');
  const ofPods = isRollout
    ? [...failing, ...problems(view, 'image-pull-failing', 'misconfigured')]
    : failing;
  const passedOn = blamesDependency(freshErrors(view));
  if (passedOn && !isRollout) return [];
  const own = passedOn ? ofPods : [...ofPods, ...ownErrors(view)];
  // A credential that worked at first, and is refused later, was changed at the other end.
  const later = own.filter(({ pattern }) => !pattern || !speaksOfCredential(pattern));
  const measured = passedOn ? [] : rises(view, PASSED_ON);
  const slow = (isRollout || change.atStart) && !passedOn ? slowdownInLog(view) : undefined;
  const slowFromStart = slow?.fromStart
    ? [{ handle: slow.handle, shows: slow.shows, text: '' }]
    : [];
  return [
    {
      kind: 'from-start',
      harms: [
        ...fromStart(change, [...own, ...failsSilently(view)], view, timeline),
        ...slowFromStart,
      ],
    },
    { kind: 'followed', harms: [...later, ...measured] },
  ];
}

/** What ties a change to harm that came after it, the best clue of each kind, and the strongest first. */
export function cluesOf(change: SeenChange, view: ServiceView, timeline: Timeline): Clue[] {
  const references = harmfulReferences(view).flatMap(({ reference, finding, harms }): Clue[] => {
    const how = broke(change, reference);
    const all = [{ ...finding, text: '' }, ...harms];
    return how ? [{ kind: 'reference', harms: all, waits: true, ...how }] : [];
  });
  const effects = effectsOf(change, view).map(({ weak, ...effect }): Clue => ({
    kind: weak ? 'followed' : 'effect',
    ...effect,
  }));
  return [...references, ...named(change, view), ...effects, ...ownTrouble(change, view, timeline)]
    .map((clue) => ({ ...clue, harms: clue.harms.filter((harm) => cameAfter(harm, change)) }))
    .filter(({ harms }) => harms.length > 0)
    .sort((a, b) => WEIGHTS[b.kind] - WEIGHTS[a.kind])
    .filter((clue, index, all) => clue.kind !== all[index - 1]?.kind)
    .filter(({ kind }, index) => kind !== 'followed' || index === 0);
}
