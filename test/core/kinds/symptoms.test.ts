import { describe, expect, it } from 'vitest';
import { MINUTE, toInstant } from '../../../src/core/base/time.ts';
import { KubernetesSettings } from '../../../src/core/config/alert-sources.ts';
import { advance } from '../../../src/core/detect/episodes.ts';
import { definitionOf } from '../../../src/core/kinds/kinds.ts';

describe('what the cluster shows', () => {
  const settings = KubernetesSettings.parse({});
  const symptomsOf = (kind, object, now) => definitionOf(kind).symptoms(object, settings, now);
  const at = (minute) => toInstant(minute * MINUTE);
  const metadata = {
    namespace: 'shop',
    name: 'db',
    uid: 'u',
    generation: 2,
    creationTimestamp: at(-60),
  };
  const exited = (minute, reason = 'Error') => ({
    terminated: { reason, exitCode: 1, finishedAt: at(minute) },
  });
  const pod = (status) => (now) =>
    symptomsOf('Pod', { metadata, status: { phase: 'Running', ...status } }, now);
  const container = (restartCount, state, lastState) =>
    pod({ containerStatuses: [{ name: 'app', restartCount, state, lastState }] });
  const backingOff = (restarts, minute) =>
    container(restarts, { waiting: { reason: 'CrashLoopBackOff' } }, exited(minute));
  const rolling = (kind, updatedReplicas, spec, conditions) => () =>
    symptomsOf(kind, {
      metadata,
      spec: { replicas: 3, ...spec },
      status: { observedGeneration: 2, replicas: 3, updatedReplicas, conditions },
    });
  const node = (status, spec) => (now) =>
    symptomsOf(
      'Node',
      { metadata, spec, status: { conditions: [{ type: 'Ready', status }] } },
      now,
    );
  const unplaced = pod({ phase: 'Pending', conditions: [{ reason: 'Unschedulable' }] });

  it.each([
    [
      'a crash loop that blinks',
      {
        0: backingOff(3, 0),
        2: container(4, {}, exited(0)),
        6: backingOff(4, 6),
        8: container(5, {}, exited(6)),
      },
      ['1 CrashLooping', '17 over'],
    ],
    [
      'a sick pod that is replaced by another',
      { 0: backingOff(3, 0), 2: pod({ phase: 'Pending' }), 5: backingOff(2, 5) },
      ['1 CrashLooping'],
    ],
    ['one crash at the start', { 0: backingOff(1, 0), 2: container(2, {}, exited(0)) }, []],
    ['an OOM kill', { 0: container(1, {}, exited(0, 'OOMKilled')) }, ['0 OOMKilled', '11 over']],
    ['an OOM kill of long ago', { 0: container(1, {}, exited(-30, 'OOMKilled')) }, []],
    [
      'a pod that waits for an autoscaler',
      { 0: unplaced, 4: pod({ phase: 'Pending' }), 6: pod({}) },
      [],
    ],
    ['a pod that fits nowhere', { 0: unplaced }, ['5 Unschedulable']],
    [
      'a slow rollout',
      { 0: rolling('StatefulSet', 1), 8: rolling('StatefulSet', 2), 16: rolling('StatefulSet', 3) },
      [],
    ],
    ['a stuck StatefulSet', { 0: rolling('StatefulSet', 1) }, ['10 RolloutStuck']],
    [
      'a canary',
      { 0: rolling('StatefulSet', 1, { updateStrategy: { rollingUpdate: { partition: 2 } } }) },
      [],
    ],
    [
      'a stuck Deployment',
      {
        0: rolling('Deployment', 1),
        12: rolling('Deployment', 1, {}, [{ reason: 'ProgressDeadlineExceeded' }]),
      },
      ['12 RolloutStuck'],
    ],
    [
      'a node that is lost',
      { 0: node('Unknown'), 3: node('Unknown', { unschedulable: true }), 9: node('True') },
      ['1 NodeNotReady', '10 over'],
    ],
    ['a node under maintenance', { 0: node('False', { unschedulable: true }) }, []],
  ])('of %s', (_, changes, expected) => {
    let [episodes, firing, symptoms] = [new Map(), [], []];
    const told = [];
    for (let minute = 0; minute < 20; minute++) {
      symptoms = changes[minute]?.(minute * MINUTE) ?? symptoms;
      const next = advance(episodes, { symptoms, firing }, settings.for, minute * MINUTE);
      episodes = next.episodes;
      for (const signal of next.differences) {
        told.push(`${minute} ${signal.endedAt === undefined ? signal.name : 'over'}`);
        firing = signal.endedAt === undefined ? [signal] : [];
      }
    }
    expect(told).toEqual(expected);
  });
});
