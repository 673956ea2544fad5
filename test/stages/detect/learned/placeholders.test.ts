import { expect, it, vi } from 'vitest';
import { Refusal } from '../../../../src/core/base/errors.ts';
import { goldenSources } from '../../../../src/stages/detect/learned/golden.ts';
import { serviceLister } from '../../../../src/stages/detect/learned/services.ts';
import { sloSources } from '../../../../src/stages/detect/learned/slos.ts';
import { shop } from '../../../support/locating.ts';
import { sourceRig } from '../../../support/sources.ts';

/** The queries that a source sends for the services, and what it says is wrong. */
async function asked({ cluster, clock }, kind, sources) {
  const queries = [];
  const telemetry = { range: async (query) => (queries.push(query), []) };
  const rig = sourceRig(kind, sources, { telemetry, listServices: serviceLister(cluster, clock) });
  await rig.pass('1s');
  return { queries, error: Object.values(rig.looks)[0].error };
}
const nginx = (services) => ({ goldenSignals: { presets: ['ingress-nginx'], services } });
const patterns = ({ queries }) => new Set(queries.join().match(/(?<=service=~")[^"]+/g));

it.each([
  [goldenSources, nginx(['cart'])],
  [
    sloSources,
    { slos: [{ name: 'up', objective: '99%', preset: 'ingress-nginx', services: ['cart'] }] },
  ],
])('measures requests at the Services that select a workload', async (kind, sources) => {
  const world = shop();
  world.put('Service', 'cart-admin', { selector: { app: 'cart' } });
  expect(patterns(await asked(world, kind, sources))).toEqual(
    new Set(['cart-admin|cart-http|pinned']),
  );
});

it('does not give a workload the requests of a namesake Service that selects another', async () => {
  expect(patterns(await asked(shop(), goldenSources, nginx(['search'])))).toEqual(new Set(['_']));
});

it('goes by the workload’s name, and says so, without the right to list Services', async () => {
  const world = shop();
  const list = world.cluster.list.bind(world.cluster);
  vi.spyOn(world.cluster, 'list').mockImplementation((kind, where) =>
    kind === 'Service' ? Promise.reject(new Refusal('forbidden')) : list(kind, where),
  );
  const found = await asked(world, goldenSources, nginx(['cart']));
  expect(patterns(found)).toEqual(new Set(['cart']));
  expect(found.error).toMatch(/Services could not be listed.*forbidden/);
});

it('does not mix the pods of two workloads whose names are cut to the same', async () => {
  const [world, stem] = [shop(), 'a'.repeat(58)];
  for (const end of ['-blue', '-green']) world.deploy(stem + end);
  const found = await asked(world, goldenSources, {
    goldenSignals: { presets: ['kube-state-metrics'] },
  });
  expect(found.queries.join()).not.toContain(stem);
  expect(found.error).toContain('are not measured');
});
