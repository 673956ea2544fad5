import fc from 'fast-check';
import { expect, it } from 'vitest';
import { fillTemplate } from '../../../src/core/detect/query-template.ts';
import {
  couldOwn,
  podNamePattern,
  sharingPodNames,
} from '../../../src/core/kinds/generated-names.ts';
import { ownerFinder } from '../../../src/stages/detect/learned/log-owner.ts';
import { LONG, shop } from '../../support/locating.ts';
import { callOn } from '../../support/reasoning.ts';

const generate = (prefix) => `${prefix.slice(0, 58)}zz9wq`;
const ref = (name, kind = 'Deployment') => ({ kind, namespace: 'shop', name });
const service = (name) => ({ name, workload: ref(name) });
const GONE = generate(`${LONG}-7c9d5f6b84-`);
const TWINS = ['blue', 'green'].map((end) => `${'a'.repeat(58)}-${end}`);

it('knows the pods of an owner with a name of any length, and not those of its neighbour', () => {
  const hashes = fc.stringMatching(/^[bcdf4-9]{6,10}$/);
  const property = fc.property(fc.integer({ min: 1, max: 70 }), hashes, (length, hash) => {
    const name = 'shop.and-more'.repeat(6).slice(0, length);
    const infixes = { Deployment: `${hash}-`, CronJob: '29310480-', DaemonSet: '' };
    for (const [kind, infix] of Object.entries(infixes)) {
      expect(couldOwn(ref(name, kind), generate(`${name}-${infix}`))).toBe(true);
      // From 55 characters, too little of what follows is left to tell by.
      if (length < 55)
        expect(couldOwn(ref(name, kind), generate(`${name}-api-${infix}`))).toBe(false);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 400 });
});

it('fills {{pods}} with a pattern that takes a cut name, and needs no escaping', () => {
  expect(GONE).toMatch(new RegExp(`^(?:${fillTemplate('{{pods}}', service(LONG), 0)})$`));
  expect(podNamePattern(ref(`a.${LONG}`))).not.toMatch(/["\\]/);
  expect(sharingPodNames([LONG, ...TWINS].map((name) => ref(name)))).toEqual(
    TWINS.map((name) => ref(name)),
  );
});

it('gives a log line to the workload whose pod’s name was cut, unless two could have had it', () => {
  const ownerOf = ownerFinder([LONG, ...TWINS].map(service), {}, {});
  const nameOf = (origin) => ownerOf({ namespace: 'shop', ...origin }).service?.name;
  expect(nameOf({ pod: GONE })).toBe(LONG);
  const pod = generate(TWINS[1]);
  expect(nameOf({ pod })).toBeUndefined();
  expect(nameOf({ pod, replicaset: `${TWINS[1]}-7c9d5f6b84` })).toBe(TWINS[1]);
});

it('reads the events of a pod whose name was cut, unless it could be another workload’s', async () => {
  const { cluster, clock, put, deploy } = shop();
  for (const name of TWINS) deploy(name);
  for (const name of [GONE, generate(TWINS[0])])
    put('Event', name, undefined, {
      type: 'Warning',
      reason: 'BackOff',
      involvedObject: { kind: 'Pod', name },
    });
  const events = async (name) => (await callOn(cluster, clock.now(), 'events', ref(name))).result;
  expect((await events(LONG)).data).toMatchObject([{ reason: 'BackOff' }]);
  expect(await events(TWINS[1])).toEqual({ status: 'empty' });
});
