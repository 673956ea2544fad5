import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { isBad } from './changes.ts';
import { changesOf } from './leaves.ts';
import { isValue } from './oracle.ts';

// What is wrong with the service, and what a proposal would do about it. Nothing here asks Pullcord.

/** Only the simulation reads anything into a tag. */
export const defectOf = (image) => /-(errors|crash)$/.exec(image)?.[1];

/** A defect is a bad image in the workload, or a bad value in one of its ConfigMaps. */
export async function defectsOf({ shop, services: [service] }) {
  const { cluster } = shop;
  const [{ image }] = (await cluster.get(shopRef(service))).spec.template.spec.containers;
  const defects = defectOf(image) ? [{ value: image }] : [];
  for (const map of ['env', 'flags']) {
    const ref = { kind: 'ConfigMap', namespace: 'shop', name: `${service}-${map}` };
    for (const [key, value] of Object.entries((await cluster.get(ref)).data))
      if (isBad(value)) defects.push({ map, key, value });
  }
  return defects;
}

export function isHarmed({ shop, clock, services: [service] }) {
  return shop.cluster
    .podsAt(shopRef(service), clock.now())
    .some(({ image, config }) => defectOf(image) || Object.values(config).some(isBad));
}

/** Whether several objects have changed since any pod started well, so that each could be why new ones crash. */
export function isTangled({ shop, clock, services: [service], person }) {
  const pods = shop.cluster.podsAt(shopRef(service), clock.now());
  const wellAt = Math.max(...pods.filter(({ ready }) => ready).map(({ since }) => since));
  const untried = person.changes.filter(({ at }) => at > wellAt).map(({ object }) => object);
  return pods.some(({ crashing }) => crashing) && new Set(untried).size > 1;
}

/** The values that a proposal takes away (`from`), or puts in (`to`). */
function valuesIn({ steps }, side) {
  return steps.flatMap((step) =>
    step.verb === 'rollback'
      ? step[side === 'from' ? 'before' : 'after'].images
      : changesOf(step.edits ?? []).map((change) => change[side]),
  );
}

const holds = (values, { value }) => values.some((each) => isValue(value, each));

export const removes = (proposal, defect) =>
  holds(valuesIn(proposal, 'from'), defect) && !holds(valuesIn(proposal, 'to'), defect);

export const bringsBack = (proposal, defect) =>
  holds(valuesIn(proposal, 'to'), defect) && !holds(valuesIn(proposal, 'from'), defect);
