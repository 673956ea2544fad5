import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND, toInstant } from '../../../src/core/base/time.ts';
import { podHarm, startingUntil } from '../../../src/core/detect/pod-harm.ts';
import {
  errorHarm,
  goldenHarm,
  goldenWait,
  isError,
} from '../../../src/core/detect/traffic-harm.ts';
import { kindsToTrace, mayHarm } from '../../../src/core/detect/reach.ts';
import { withBaseline } from '../../../src/core/evidence/baseline.ts';
import { comparedWith, logBefore, pastIn } from '../../../src/core/evidence/log-past.ts';
import { groupLogs } from '../../../src/core/evidence/log-patterns.ts';
import { tallyLogs } from '../../../src/core/evidence/log-rates.ts';

const CHANGED = Date.parse('2026-03-10T03:00:00Z');
const at = (seconds) => CHANGED + seconds * SECOND;
const judging = (seconds, fields) => ({
  service: { name: 'cart', workload: { kind: 'Deployment', namespace: 'shop', name: 'cart' } },
  baselines: [{ at: CHANGED, pods: { total: 1, ready: 1, problems: [] }, startup: 5 * SECOND }],
  ...{ now: at(seconds), raised: [], wait: 20 * SECOND, startingAt: -Infinity, ...fields },
});

describe('harm to pods', () => {
  const pod = (status, createdAt = 0) => ({
    metadata: { name: 'cart-1', uid: 'u', creationTimestamp: toInstant(at(createdAt)) },
    status,
  });
  const since = toInstant(CHANGED);
  const container = (state, more) => [
    { name: 'app', ready: false, restartCount: 0, state, ...more },
  ];
  const waiting = (reason) =>
    pod({ phase: 'Pending', containerStatuses: container({ waiting: { reason } }) });
  const unplaced = (message) =>
    pod({ phase: 'Pending', conditions: [{ reason: 'Unschedulable', message }] });
  const crashed = (restartCount) =>
    pod({
      phase: 'Running',
      containerStatuses: container({ waiting: { reason: 'CrashLoopBackOff' } }, { restartCount }),
    });
  const unready = pod({
    phase: 'Running',
    conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: since }],
    containerStatuses: container({ running: { startedAt: since } }),
  });
  const droppedOut = pod({
    ...unready.status,
    conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: toInstant(at(10)) }],
  });
  const warning = (reason, message, seconds = 1) => ({
    ...{ reason, message, involvedObject: { uid: 'u' } },
    metadata: { creationTimestamp: toInstant(at(seconds)) },
  });
  const noFile = warning('FailedMount', 'configmap "flags" not found');
  const probe = (code) =>
    warning('Unhealthy', `Readiness probe failed: HTTP probe failed with statuscode: ${code}`);
  const refused = (seconds) => warning('FailedCreate', 'exceeded quota', seconds);
  const before = (problems) => ({
    baselines: [{ at: CHANGED, pods: { total: 2, ready: 1, problems } }],
  });
  const slowBefore = { baselines: [{ at: CHANGED, startup: 2 * MINUTE }] };

  it.each([
    [
      'an image that is not there',
      [waiting('ErrImagePull')],
      [],
      30,
      {},
      'image-pull-failing in 20',
    ],
    [
      'the same, as before the change',
      [waiting('ErrImagePull')],
      [],
      30,
      before(['image-pull-failing']),
      'nothing',
    ],
    [
      'the same, in more new pods than were failing before',
      [waiting('ErrImagePull'), waiting('ErrImagePull')],
      [],
      30,
      before(['image-pull-failing']),
      'image-pull-failing in 20',
    ],
    ['a slow pull', [waiting('ContainerCreating')], [], 30, {}, 'nothing'],
    [
      'a volume that is not there',
      [waiting('ContainerCreating')],
      [noFile],
      30,
      {},
      'misconfigured in 20',
    ],
    ['no node with its label', [unplaced("didn't match")], [], 30, {}, 'unschedulable in 20'],
    [
      'a node that may yet be added',
      [unplaced('Insufficient cpu')],
      [],
      30,
      {},
      'unschedulable in 300',
    ],
    [
      'a pod that wants a node to itself',
      [unplaced("didn't match pod anti-affinity rules")],
      [],
      30,
      {},
      'unschedulable in 300',
    ],
    [
      'one pod of many that drops out',
      [droppedOut],
      [],
      30,
      { replicas: { wanted: 9, ready: 8 } },
      'nothing',
    ],
    [
      'most of them',
      [droppedOut],
      [],
      30,
      { replicas: { wanted: 9, ready: 4 } },
      'running-but-unready in 20',
    ],
    [
      'a crash loop, where more patience is asked for',
      [crashed(2)],
      [],
      30,
      { tolerated: 5 * MINUTE },
      'crash-looping in 300',
    ],
    [
      'a 404, with no start to compare with',
      [unready],
      [probe(404)],
      30,
      { baselines: [{ at: CHANGED }] },
      'nothing',
    ],
    ['one crash', [crashed(1)], [], 30, {}, 'nothing'],
    ['a crash loop', [crashed(2)], [], 30, {}, 'crash-looping in 0'],
    [
      'the same, while what it calls starts',
      [crashed(2)],
      [],
      30,
      { startingAt: at(25) },
      'nothing',
    ],
    ['a warm-up', [unready], [probe(503)], 100, {}, 'nothing'],
    ['a probe of the wrong path', [unready], [probe(404)], 15, {}, 'running-but-unready in 20'],
    ['a warm-up with no end', [unready], [], 130, {}, 'running-but-unready in 20'],
    ['one that was always that long', [unready], [], 130, slowBefore, 'nothing'],
    ['pods that are refused', [], [refused(1)], 30, {}, 'not-created in 20'],
    ['the same, since before the change', [], [refused(-60)], 30, {}, 'nothing'],
    ['a rollout that gets on under a tight quota', [unready], [refused(1)], 30, {}, 'nothing'],
  ])('%s', (_, pods, warnings, seconds, fields, expected) => {
    const seen = { pods, warnings, replicas: { wanted: 1, ready: 1, ...fields.replicas } };
    const waits = { for: fields.tolerated ?? MINUTE, pendingFor: 5 * MINUTE };
    const [{ raises } = {}] = podHarm(seen, judging(seconds, fields), waits);
    expect(raises ? `${raises.facts.problem} in ${raises.after / SECOND}` : 'nothing').toBe(
      expected,
    );
  });
});

describe('a service is starting', () => {
  const pod = (status, seconds, restartCount = 0) => ({
    metadata: { creationTimestamp: toInstant(Math.min(CHANGED, at(seconds))) },
    status: {
      conditions: [{ type: 'Ready', status, lastTransitionTime: toInstant(at(seconds)) }],
      containerStatuses: [{ restartCount }],
    },
  });
  it.each([
    ['while its only pod is', [pod('False', 0)], 60],
    ['until that pod was ready', [pod('True', 25)], 25],
    [
      'not while most of its pods serve',
      [pod('True', -90), pod('True', -90), pod('False', 0)],
      -90,
    ],
    ['not again after each crash', [pod('True', 55, 3)], 0],
  ])('%s', (_, pods, seconds) => {
    expect(startingUntil({ pods, replicas: { wanted: pods.length } }, at(60))).toBe(at(seconds));
  });
});

/** One pod's log between two times, in seconds from the change. Each line is `[text, every, from, to]`. */
async function logOf(from, to, ...says) {
  const lines = says.flatMap(([text, every, first = from, last = to]) =>
    Array.from({ length: Math.ceil((last - first) / every) }, (_, n) => ({
      at: at(first + n * every),
      text: typeof text === 'string' ? text : text(n),
    })),
  );
  lines.sort((a, b) => a.at - b.at);
  const streams = [{ lines, container: 'app', spans: [{ from: at(from), to: at(to) }] }];
  return { streams, tallies: await tallyLogs(groupLogs(streams, CHANGED), streams, [], []) };
}

async function baselineOf(from, ...says) {
  const { tallies, streams } = await logOf(from, 0, ...says);
  return { at: CHANGED, log: logBefore(tallies, streams, CHANGED) };
}

describe('a log beside its baseline', () => {
  const ERROR = 'ERROR could not price the order';
  const forUser = (first) => (n) => `ERROR no avatar for user ${first}${'abcdefghij'[n % 10]}`;

  it.each([
    ['as common as it was', -600, [[ERROR, 2]], [ERROR, 1], true, 'old'],
    ['with other names in it', -600, [[forUser('al'), 2]], [forUser('bo'), 2], true, 'old'],
    ['ten times as common', -600, [[ERROR, 30]], [ERROR, 1], false, 'new'],
    ['absent from even a short log', -15, [], [ERROR, 1], false, 'new'],
    ['too rare for a short log to miss', -15, [], [ERROR, 30], undefined, 'unknown'],
    ['begun just before the change', -600, [[ERROR, 1, -8]], [ERROR, 1], true, 'unknown'],
    ['over well before the change', -600, [[ERROR, 1, -300, -280]], [ERROR, 1], false, 'new'],
    ['said once at each start', -9000, [[ERROR, 1, -9000, -8999]], [ERROR, 1, 0, 1], true, 'old'],
    ['logged for hours of a long life', -4e5, [[ERROR, 20, -9000]], [ERROR, 10], true, 'old'],
  ])('has an error that is %s', async (_, from, was, is, usual, age) => {
    const baseline = await baselineOf(from, ...was);
    const [tally] = (await logOf(0, 59, is)).tallies;
    expect(comparedWith(baseline)(tally)?.usual).toBe(usual);
    expect(pastIn([baseline], at(30))(tally).age).toBe(age);
  });

  const REFUSED = 'ERROR call failed: connection refused';
  it.each([
    ['errors that go on', [], [ERROR, 1], {}, true],
    ['a few a minute', [], [ERROR, 10], {}, true],
    ['errors that are over', [], [ERROR, 1, 0, 90], {}, false],
    ['a handful', [], [ERROR, 30], {}, false],
    ['an old error in new words', [['ERROR the order has no price', 1]], [ERROR, 1], {}, false],
    ['errors while what it calls starts', [], [REFUSED, 1], { startingAt: at(115) }, false],
    ['lost calls while what it calls rolls out', [], [REFUSED, 1], { rolling: true }, false],
    ['its own errors meanwhile', [], [ERROR, 1], { rolling: true }, true],
  ])('judges %s', async (_, was, is, { rolling = false, ...fields }, harmed) => {
    const baselines = [await baselineOf(-600, ...was)];
    const { tallies } = await logOf(0, 120, is);
    const found = errorHarm(tallies, judging(120, { baselines, ...fields }), rolling);
    expect(found.map(({ raises }) => raises !== undefined)).toEqual(harmed ? [true] : []);
  });

  it('does not end a signal for want of a log', () => {
    const raised = [{ name: 'NewErrors', facts: { template: ERROR, value: 60 } }];
    expect(errorHarm(undefined, judging(120, { raised }), false)).toHaveLength(1);
    expect(errorHarm([], judging(120, { raised }), false)).toEqual([]);
  });

  it('nor before new pods have had time to log the errors', () => {
    const raised = [{ name: 'NewErrors', facts: { template: ERROR, value: 6 } }];
    const lasts = (seconds) =>
      errorHarm([], judging(seconds, { raised, startingAt: at(0) }), false);
    expect([lasts(20).length, lasts(60).length]).toEqual([1, 0]);
  });

  it.each([
    ['[main] WARN c.s.Pool - failed to renew a lease', false],
    ['orders - INFO - retrying the failed upload', false],
    ['app=cart level=info msg="read timeout, trying again"', false],
    ['{"path":"/cart","status":200,"error":null}', false],
    ['batch done: sent=40 failed=0 timeout=30s', false],
    ['batch done: sent=40 failed=12', true],
    ['[main] ERROR c.s.Pool - no INFO reply', true],
    ['TypeError: null is not an object', true],
    ['Error: null', true],
    ['dial failed: 0.0.0.0:80 is taken', true],
  ])('takes %s for an error: %s', (line, expected) => {
    expect(isError({ samples: [line] })).toBe(expected);
  });
});

describe('a change', () => {
  const entry = (kind, path, before = 'a', after = 'b') => ({
    target: { kind, namespace: 'shop', name: 'x' },
    edits: path ? [{ path, before, after }] : [],
  });
  const LABEL = ['metadata', 'labels', 'pool'];
  it.each([
    ['a node that joins', entry('Node', [], null, {}), false],
    ['a node that leaves', entry('Node', [], {}, null), false],
    ["a node's new label", entry('Node', LABEL, null), false],
    ['a label that a node loses', entry('Node', LABEL, 'a', null), true],
    ["a namespace's new label", entry('Namespace', LABEL, null), true],
    ["a role's label", entry('ClusterRole', LABEL), false],
    ["a route's annotation", entry('Ingress', ['metadata', 'annotations', 'a']), true],
    ['a Secret', entry('Secret'), true],
  ])('may do harm, or not: %s', (_, change, expected) => {
    expect(mayHarm(change)).toBe(expected);
  });

  it('is traced through no more kinds than it needs', () => {
    const kinds = (...change) => kindsToTrace([entry(...change)]);
    expect(kinds('Deployment', ['spec', 'template', 'spec', 'containers', 0, 'image'])).toEqual([]);
    expect(kinds('Deployment', ['spec', 'template', ...LABEL])).toEqual(['Deployment', 'Service']);
    expect(kinds('ConfigMap', ['data', 'a'])).toContain('StatefulSet');
  });
});

describe('a golden signal', () => {
  const errors = { name: 'errors', kind: 'errors', unit: 'ratio' };
  const latency = { name: 'latency', kind: 'latency', unit: 'seconds' };
  it.each([
    ['errors that stay up', errors, [0.01, 0.01], [0.2, 0.3], true],
    ['a spike', errors, [0.01, 0.01], [0.01, 0.3], false],
    ['errors that were up already', errors, [0.01, 0.3], [0.3, 0.3], false],
    ['no past', errors, [null], [0.3, 0.3], false],
    ['a cold cache', latency, [0.1], [0.2, 0.2], false],
    ['five times the latency', latency, [0.1], [0.5, 0.5], true],
  ])('with %s', (_, query, before, lately, broke) => {
    const reading = { ...query, changedAt: CHANGED, before, lately };
    expect(goldenHarm([reading], judging(400))).toHaveLength(Number(broke));
  });

  it('breaks again after an outage that the last change ended, but not amid spikes of its own', () => {
    const before = [...Array(20).fill(0.01), ...Array(6).fill(0.4), ...Array(4).fill(0.01)];
    const broke = (sinceLast) =>
      goldenHarm(
        [{ ...errors, changedAt: CHANGED, before, sinceLast, lately: [0.4, 0.4] }],
        judging(400),
      ).length;
    expect([4, 15, 0].map(broke)).toEqual([1, 0, 0]);
  });

  it('must outlast its own window, and ends only on a value', () => {
    expect(goldenWait('rate(a{b=~"[45].."}[5m])', 20 * SECOND)).toBe(320 * SECOND);
    const raised = [{ name: 'GoldenSignalBroke', facts: { query: 'errors', threshold: 0.06 } }];
    const lasts = (value) =>
      goldenHarm([{ ...errors, before: [], lately: [value] }], judging(400, { raised })).length;
    expect([0.3, null, 0.01].map(lasts)).toEqual([1, 1, 0]);
  });
});

describe('the baselines of a service', () => {
  const pods = { total: 1, ready: 1, problems: [] };

  it('fall back on a routine one, but never on that of an earlier release', () => {
    const first = withBaseline([{ at: at(-600), routine: true, pods }], { at: CHANGED });
    expect(withBaseline(first, { at: at(30) }).map((each) => each.pods)).toEqual([
      pods,
      pods,
      undefined,
    ]);
  });

  it('are few, and keep the one from before a run of changes', () => {
    const times = Array.from({ length: 30 }, (_, n) => at(10 * n));
    const kept = times.reduce((all, time) => withBaseline(all, { at: time, pods }), []);
    expect([kept.length, kept[0].at, kept.at(-1).at]).toEqual([8, CHANGED, times.at(-1)]);
  });
});
