import { z } from 'zod';
import { Instant } from '../api/v1/fields.ts';
import { sum } from '../base/lists.ts';
import { MINUTE, SECOND, type Time } from '../base/time.ts';
import { LineAssembler, type Entry } from '../logs/assemble.ts';
import { ownFrameIn } from '../logs/frame.ts';
import { isCalm, mentionsError } from '../logs/likeness.ts';
import { TemplateMiner } from '../logs/miner.ts';
import { LEAD } from './definition.ts';

export const LogPattern = z.strictObject({
  pattern: z.string(),
  sample: z.string(),
  frame: z.string().optional().describe("Where in the service's own code it was thrown."),
  count: z.int(),
  firstAt: Instant,
  lastAt: Instant,
  age: z
    .enum(['new', 'old', 'unknown'])
    .describe('Whether it came with the incident. `unknown` if the log does not reach back.'),
  trouble: z.boolean().describe('Whether it speaks of an error.'),
  crashed: z.boolean().optional().describe('Set when it is from a run that ended in a crash.'),
  before: z
    .array(
      z.strictObject({
        at: Instant.describe('When the change was made.'),
        perMinute: z.number().describe('In each pod.'),
        usual: z.boolean().describe('False if it was absent, or is now ten times as common.'),
      }),
    )
    .optional()
    .describe('How it was logged before each recent change for which that is known, oldest first.'),
  loggedSince: Instant.optional().describe('Set when pods that are now gone logged it earlier.'),
});
export type LogPattern = z.infer<typeof LogPattern>;

export function linesIn(patterns: LogPattern[]): number {
  return sum(patterns.map(({ count }) => count));
}

/** What one run of one container printed, oldest first. */
export interface LogStream {
  lines: { at: Time; text: string }[];
  crashed?: boolean;
  container?: string;
  /** The stretches of time of which no line is missing. */
  spans?: { from: Time; to: Time }[];
}

/** To be called new, a pattern must be missing from at least this much log before it. */
const QUIET = MINUTE;

/** A background pattern that is now this many times as common has come with the incident. */
const SURGE = 20;
/** One earlier line is a stray and no background, if there are now this many. */
const PAST_A_STRAY = 5;

const EXHAUSTION =
  /out ?of ?memory|memory ?error|cannot allocate|allocation failed|heap (?:space|limit)|too many (?:open|conn|clients|threads)|no space left|disk (?:is )?full|exhausted|(?:pool|queue)\b.{0,30}\b(?:full|limit|timed? ?out)|(?:not|n't|unable to|failed to) (?:acquire|start (?:a )?new thread)|EMFILE|ENOMEM|ENOSPC/i;

/** One pattern, in any case, of several that are short enough to read. */
function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'i');
}

const NO_CONNECTION = anyOf(
  /connection (?:to \S+ )?(?:was )?(?:refused|reset|timed out)|connect(?:ion)? time(?:d )?out(?!\w)|dial .*timeout/,
  /(?:not|n't|unable to|failed to) (?:connect|reach|resolve(?! service| dependenc| placeholder))/,
  /no such host|service not known|failure in name resolution|server misbehaving/,
  /no route to host|unreachable|no (?:healthy|live) upstream|socket hang up|link failure/,
  /\bE(?:CONN(?:REFUSED|RESET)|NOTFOUND|AI_AGAIN|(?:HOST|NET)UNREACH)\b|connect ETIMEDOUT/,
  /(?:UnknownHost|\bConnect|NoRouteToHost)Exception|Connection(?:Refused|Reset)?Error/,
);
const DEPENDENCY = anyOf(
  NO_CONNECTION,
  // It did not answer in time, or not to the end.
  /ETIMEDOUT|deadline ?exceeded|(?:i\/o|read|handshake|gateway) time(?:d |-)?out/,
  /(?:Socket|Read)Timeout(?:Exception|Error|:)|Client\.Timeout exceeded/,
  /(?:request|call|connection) to \S+ (?:failed|timed out)|max retries exceeded/,
  /closed the connection|bad connection|"https?:\S+": (?:unexpected )?EOF/,
  // It answered that it is failing.
  /\bupstream(?:\b|_reset)|bad gateway|service (?:temporarily )?unavailable|(?:code = |StatusCode\.|Exception: )unavailable/,
  /(?:returned|responded with|got|unexpected) (?:HTTP |status )?(?:50[234]|429)\b|\b(?:50[234]|429) from/,
  /(?:returned|responded with) (?:HTTP |status )?500\b|failed with status code 5\d\d|5\d\d Server Error/,
  /too many requests|ThrottlingException|is temporarily (?:down|unavailable)|certificate (?:has )?expired/,
  // A database or a broker is failing over.
  /system is (?:shutting down|starting up|in recovery)|terminating connection|read.only (?:transaction|replica)/,
  /CLUSTERDOWN|is loading the dataset|not_?leader|leader_?not_?available/,
);
const OVERLOAD =
  /(?:queue|backlog|pool)\b.{0,30}\b(?:full|limit|exhausted|overflow)|overloaded|shed(?:ding)? (?:load|request)|load.?shed|reject(?:ing|ed) ?(?:a |the |new )?(?:request|connection|task|execution)|(?:too|server(?: is)?) busy|(?:at|over) capacity|too many (?:concurrent|in.?flight|pending)|concurrency limit|max_children|MaxRequestWorkers/i;
const CREDENTIAL =
  /(?:HTTP|status|code|returned|got)\W{1,3}40[13]\b|unauthori[sz]ed|unauthenticated|forbidden|authentication (?:failed|error)|(?:invalid|bad|wrong|expired) (?:api.?key|credential|token|password)|access denied|NOAUTH|WRONGPASS/i;
const TIMEOUT = /(?<!gateway )(?:timed? ?out|deadline.?exceeded)/i;
const HUNG_UP =
  /context cancel|broken pipe|EPIPE|client (?:has )?(?:closed|disconnected|abort|gone)|request (?:was )?(?:aborted|cancel)/i;

/** It turns work away, or its work waits. */
export function speaksOfOverload({ sample }: Pick<LogPattern, 'sample'>): boolean {
  return OVERLOAD.test(sample);
}

/** A credential was refused: its own, or its caller's. */
export function speaksOfCredential({ sample }: LogPattern): boolean {
  return CREDENTIAL.test(sample);
}

/** A call got no connection, or lost it. */
export function speaksOfNoConnection({ sample }: LogPattern): boolean {
  return NO_CONNECTION.test(sample);
}

export function speaksOfTimeout({ sample }: LogPattern): boolean {
  return TIMEOUT.test(sample);
}

/** Its caller did not wait for the answer. */
export function speaksOfHangUp({ sample }: LogPattern): boolean {
  return HUNG_UP.test(sample);
}

export function speaksOfExhaustion({ sample }: LogPattern): boolean {
  return EXHAUSTION.test(sample);
}

export type Resource = 'disk' | 'other';

export function whatRanOut(pattern: LogPattern): Resource | undefined {
  if (!speaksOfExhaustion(pattern)) return undefined;
  return /no space|disk|ENOSPC/i.test(pattern.sample) ? 'disk' : 'other';
}

export function speaksOfDependency(pattern: LogPattern): boolean {
  return DEPENDENCY.test(pattern.sample) && !speaksOfExhaustion(pattern);
}

export function speaksOfError(message: string): boolean {
  return (
    !isCalm(message) &&
    (mentionsError(message) ||
      [EXHAUSTION, DEPENDENCY, OVERLOAD].some((kind) => kind.test(message)))
  );
}

/** Probes come at the same rate whatever the load, and warnings come with the trouble. */
const NOT_WORK = /^\W{0,2}warn|kube-probe|\/(?:health|ready|live|metrics|ping)/i;

export function speaksOfWork(message: string): boolean {
  return !speaksOfError(message) && !NOT_WORK.test(message);
}

export interface Logged {
  at: Time;
  message: string;
  /** As they were written. */
  lines: LogStream['lines'];
  crashed?: boolean;
  container?: string;
}

export function entriesOf({ lines, crashed, container }: LogStream): Logged[] {
  const assembler = new LineAssembler();
  const entries: Logged[] = [];
  let next = 0;
  const keep = (entry: Entry | undefined): void => {
    if (!entry) return;
    entries.push({
      at: lines[next]?.at ?? 0,
      message: entry.message,
      lines: lines.slice(next, next + entry.lines),
      crashed,
      container,
    });
    next += entry.lines;
  };
  for (const { text } of lines) keep(assembler.push(text));
  keep(assembler.flush());
  return entries.filter(({ message }) => message.trim() !== '');
}

/** `samples` are its first and last lines, as they were written. */
export type LogGroup = Omit<LogPattern, 'pattern' | 'sample'> & {
  samples: string[];
  entries: Pick<Logged, 'at' | 'container' | 'message'>[];
};

export function mostTellingFirst(a: LogGroup, b: LogGroup): number {
  const interest = ({ trouble, crashed, age }: LogGroup): number =>
    Number(trouble && age !== 'old') * 8 +
    Number(crashed === true) * 4 +
    Number(age === 'new') * 2 +
    Number(trouble);
  return interest(b) - interest(a) || b.count - a.count;
}

/** Groups lines by the statement that printed them, the most telling group first. */
export function groupLogs(streams: LogStream[], since: Time): LogGroup[] {
  const entries = streams.flatMap(entriesOf).sort((a, b) => a.at - b.at);
  const miner = new TemplateMiner();
  const groups = new Map<string, [Logged, ...Logged[]]>();
  for (const entry of entries) {
    const { id } = miner.add(entry.message);
    if (!groups.get(id)?.push(entry)) groups.set(id, [entry]);
  }
  const begins = entries[0]?.at ?? since;
  return [...groups.values()]
    .map((group): LogGroup => {
      const lately = group.filter(({ at }) => at >= since - LEAD);
      const earlier = group.length - lately.length;
      const old = lately.length < (earlier === 1 ? PAST_A_STRAY : earlier * SURGE);
      const [first, last] = [(old ? undefined : lately[0]) ?? group[0], group.at(-1) ?? group[0]];
      return {
        samples: [first.message, last.message],
        entries: group,
        frame: speaksOfError(first.message)
          ? ownFrameIn(first.lines.map(({ text }) => text))
          : undefined,
        count: group.length,
        firstAt: first.at,
        lastAt: last.at,
        age: old ? 'old' : first.at - begins >= QUIET ? 'new' : 'unknown',
        trouble: speaksOfError(first.message),
        crashed: group.some(({ crashed }) => crashed) || undefined,
      };
    })
    .sort(mostTellingFirst);
}

/** A revision's time and its journal entry's are a moment apart. */
export const SAME_CHANGE = 3 * SECOND;

/** Whether the service logged it at about this rate before the change made at `at`, if that is known. */
export function wasUsual({ before = [] }: LogPattern, at: Time): boolean | undefined {
  const off = (change: { at: Time }): number => Math.abs(change.at - at);
  return before.filter((change) => off(change) <= SAME_CHANGE).sort((a, b) => off(a) - off(b))[0]
    ?.usual;
}
