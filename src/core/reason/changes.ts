import type { Evidence } from '../api/v1/diagnosis.ts';
import type { LogPattern } from '../api/v1/observation.ts';
import { METRIC_KINDS } from '../api/v1/workload.ts';
import { formatDuration, MINUTE, type Time } from '../base/time.ts';
import { latestRelease } from '../kinds/revisions.ts';
import { anomaliesOf } from './anomaly.ts';
import { complaintsOf, whatRanOut } from './logs.ts';
import { MENTIONED, mentionScore, type Subject } from './mention.ts';
import { look, RECENT_CHANGE, type Scene } from './scene.ts';

interface Change extends Subject {
  kind: 'rollout' | 'config-map' | 'commit';
  handle: string;
  item: string;
  at: Time;
  what: string;
  /** It says of itself that it changes no behaviour. That can be wrong, so it only ranks lower. */
  cosmetic?: boolean;
}

/** A change that could be the cause. */
export interface Culprit extends Change {
  /** How plainly the symptoms that followed it speak of it. */
  mentions: number;
  /** How many lines of the log speak of it. */
  lines: number;
  evidence: Evidence;
}

/** How soon a change that leaks shows in a metric. */
const TAKES_HOLD = 5 * MINUTE;

const NEVER_RUNS =
  /\.(?:md|rst|adoc|svg|png|jpe?g|gif|webp|ico|woff2?|s?css)$|(?:^|\/)(?:docs?|tests?|__tests__|\.github)\/|(?:^|\/)(?:test_[^/]*|README|LICENSE|CHANGELOG|CODEOWNERS|\.gitignore)$|[._](?:test|spec)\.\w+$/i;
const CONFIGURES = /(?:^|\/)\.env|config|settings|\.(?:env|ini|toml|conf|properties)$/i;
const LISTS_LIBRARIES =
  /(?:^|\/)(?:requirements[\w-]*\.txt|package(?:-lock)?\.json|go\.(?:mod|sum)|pom\.xml|build\.gradle|Gemfile|composer\.json|(?:pyproject|Cargo)\.toml|[\w-]+\.lock)$/;
const COSMETIC =
  /^(?:docs?|style|test|ci)\b.{0,30}?:|\b(?:typos?|comments?|docstrings?|type hints?|reformat\w*|whitespace|lint\w*)\b/i;

function rollouts(scene: Scene): Change[] {
  const seen = look(scene, 'rollouts');
  const first = seen && latestRelease(seen.data)?.first;
  if (!seen || !first) return [];
  const diff = seen.data.find(({ number }) => number === first.number)?.diff ?? [];
  const fields = first.changed.map((field) => {
    const { from, to } = diff.find((change) => change.field === field) ?? {};
    // The pull request's own diff shows the images.
    return to === undefined || field.endsWith('.image')
      ? field
      : `${field} (${from ?? 'unset'} → ${to})`;
  });
  return [
    {
      kind: 'rollout',
      handle: seen.handle,
      item: String(first.number),
      at: first.rolledOutAt,
      what: `revision ${first.number} changed ${fields.join(', ')}`,
      keys: first.changed.flatMap((field) => /\.env\.(.+)/.exec(field)?.[1] ?? []),
      modules: [],
      words: '',
      configures: false,
    },
  ];
}

function configMaps(scene: Scene): Change[] {
  const seen = look(scene, 'config');
  if (!seen) return [];
  return seen.data.map(({ name, at, keys }) => ({
    kind: 'config-map',
    handle: seen.handle,
    item: name,
    at,
    what: `ConfigMap ${name} was edited${keys.length > 0 ? ` (${keys.join(', ')})` : ''}`,
    keys,
    modules: [],
    words: '',
    configures: true,
  }));
}

function commits(scene: Scene): Change[] {
  const seen = look(scene, 'commits');
  if (!seen) return [];
  return seen.data.flatMap(({ id, at, message, files }): Change[] => {
    const running = files.filter((file) => !NEVER_RUNS.test(file));
    if (running.length === 0) return [];
    return [
      {
        kind: 'commit',
        handle: seen.handle,
        item: id,
        at,
        what: `commit ${id} (${message}) changed ${running.slice(0, 3).join(', ')}`,
        keys: [],
        modules: [
          ...running.map((file) => file.replace(/^.*\/|\.\w+$/g, '')),
          ...(running.some((file) => LISTS_LIBRARIES.test(file)) ? message.split(/[ /]/) : []),
        ],
        cosmetic: COSMETIC.test(message),
        words: `${message} ${running.map((file) => file.replace(/[^/]*$/, '')).join(' ')}`,
        configures: running.some((file) => CONFIGURES.test(file)),
      },
    ];
  });
}

/** How plainly a pattern that came after the change speaks of it. */
export function mentionsOf(change: Change, pattern: LogPattern, scene: Scene): number {
  if (pattern.firstAt < change.at) return 0;
  // A resource is filling well before anything says that it has run out.
  const filling = anomaliesOf(scene, ['saturation']);
  const symptom = {
    text: `${pattern.sample} ${pattern.frame ?? ''}`,
    resource: filling.some(({ halfwayAt }) => halfwayAt < change.at)
      ? undefined
      : whatRanOut(pattern),
    everyday: (look(scene, 'logs')?.data.patterns ?? [])
      .filter(({ trouble, firstAt }) => !trouble && firstAt < change.at)
      .map(({ sample }) => sample)
      .join(' '),
    fillsAfter: filling.some(({ since }) => since >= change.at && since <= change.at + TAKES_HOLD),
  };
  return mentionScore(change, symptom, scene.service.name);
}

function allMentionsOf(change: Change, scene: Scene): number {
  const inLogs = complaintsOf(scene).map((pattern) => mentionsOf(change, pattern, scene));
  // Only what runs out has a name that says more than "errors" or "latency".
  const inMetrics = anomaliesOf(scene, ['saturation'])
    .filter(({ since }) => since >= change.at)
    .map(({ query }) => mentionScore(change, { text: query, isName: true }, scene.service.name));
  return Math.max(0, ...inLogs) + Math.max(0, ...inMetrics);
}

function mainComplaintOf(scene: Scene): LogPattern | undefined {
  return complaintsOf(scene).sort(
    (a, b) => Number(b.age === 'new') - Number(a.age === 'new') || b.count - a.count,
  )[0];
}

/** An alert waits before it fires, so logs and metrics know better when the trouble began. */
function firstSymptomAt(scene: Scene): Time {
  const kinds = METRIC_KINDS.filter((kind) => kind === 'errors' || kind === 'latency');
  const rises = anomaliesOf(scene, kinds).map(({ since }) => since);
  return Math.min(mainComplaintOf(scene)?.firstAt ?? Infinity, ...rises);
}

/** The changes that could have caused the trouble, the likeliest first. */
export function culpritsOf(scene: Scene): Culprit[] {
  const { alertedAt = Infinity } = scene;
  const state = look(scene, 'workload');
  const oldestTroubled = state?.data.oldestTroubledPod;
  const [symptomAt, main] = [firstSymptomAt(scene), mainComplaintOf(scene)];

  const timely = [...rollouts(scene), ...configMaps(scene), ...commits(scene)].flatMap((change) => {
    const mentions = allMentionsOf(change, scene);
    const lines = complaintsOf(scene)
      .filter((pattern) => mentionsOf(change, pattern, scene) >= MENTIONED)
      .reduce((sum, { count }) => sum + count, 0);
    const podsTell = change.kind === 'rollout' && oldestTroubled !== undefined;
    // If pods from before the rollout fail too, the rollout is not why.
    if (podsTell && oldestTroubled < change.at) return [];
    // Where the symptoms are plainly this change's own, older ones are another story, unless they are the main one.
    const isSideline = main?.age === 'new' && lines < main.count;
    const own = podsTell || (mentions >= MENTIONED && !isSideline);
    const known = Math.min(alertedAt, symptomAt);
    const ownAt = podsTell
      ? oldestTroubled
      : (complaintsOf(scene).find(({ firstAt }) => firstAt >= change.at)?.firstAt ?? symptomAt);
    const began = own && known < change.at ? Math.min(alertedAt, ownAt) : known;
    const lead = (Number.isFinite(began) ? began : (state?.at ?? Infinity)) - change.at;
    // A change made after the trouble began is not its cause.
    if (lead < 0 || lead > RECENT_CHANGE) return [];
    const when = Number.isFinite(alertedAt)
      ? `${formatDuration(alertedAt - change.at)} before the alert`
      : `${formatDuration(lead)} before the trouble`;
    const evidence = { handle: change.handle, item: change.item, shows: `${change.what}, ${when}` };
    return [{ ...change, mentions, lines, evidence }];
  });

  const live = timely.filter(({ kind }) => kind !== 'commit');
  const named = live.filter(({ mentions }) => mentions >= MENTIONED);
  // Nothing shows that a commit is running, so time alone does not put the blame on one.
  const committed = timely.filter(
    ({ kind, mentions }) => kind === 'commit' && mentions >= MENTIONED,
  );
  const likeliest = (a: Culprit, b: Culprit): number =>
    Number(a.cosmetic ?? false) - Number(b.cosmetic ?? false) ||
    b.lines - a.lines ||
    b.mentions - a.mentions ||
    b.at - a.at;
  return [...(named.length > 0 ? named : live).sort(likeliest), ...committed.sort(likeliest)];
}
