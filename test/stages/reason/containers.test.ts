import { describe, expect, it } from 'vitest';
import { draftAction } from '../../../src/core/config/reach.ts';
import { describeStep } from '../../../src/core/verbs/steps.ts';
import { gist, refOf, stack } from '../../support/reasoning.ts';

const limited = (name, memory, more) => ({
  name,
  image: `${name}:1`,
  resources: { limits: { memory } },
  ...more,
});

/** The steps that the diagnosis leads to, or why there are none. */
async function fixFor(world, alert) {
  const answer = await (await world.on('api', alert)).ask();
  const {
    choice,
    declined,
    observations,
    hypotheses: [cause],
  } = answer;
  if (!choice) return declined.reason;
  const action = world.config.actions.find(({ name }) => name === choice.action);
  const request = { ...choice, action, service: cause.service, cause, environment: 'production' };
  return draftAction(request, world.config, observations).steps;
}

describe('when a container is killed for its memory', () => {
  async function killed(container) {
    const world = await stack();
    world.edit('api', (pod) => {
      pod.containers = [limited('api', '512Mi'), limited('shipper', '64Mi')];
      pod.initContainers = [
        limited('migrate', '256Mi'),
        limited('proxy', '128Mi', { restartPolicy: 'Always' }),
      ];
    });
    world.pass('3h');
    world.oomKill('api', container);
    return fixFor(world, 'KubePodCrashLooping');
  }

  it.each([
    ['api', 'containers', '768Mi'],
    ['shipper', 'containers', '96Mi'],
    ['migrate', 'initContainers', '384Mi'],
    ['proxy', 'initContainers', '192Mi'],
  ])('the limit of %s is raised, and no other', async (name, list, after) => {
    const path = ['spec', 'template', 'spec', list, { name }, 'resources', 'limits', 'memory'];
    expect(await killed(name)).toMatchObject([{ path, after }]);
  });

  it('one that was injected is named, and nothing is edited', async () => {
    expect(await killed('mesh')).toContain('the container mesh, which is not in its pod template');
  });
});

describe('an autoscaler at its maximum', () => {
  async function maxedOut(minReplicas, conditions) {
    const world = await stack();
    world.scale('api', 4);
    const spec = { scaleTargetRef: refOf('api'), minReplicas, maxReplicas: 4 };
    const metadata = { name: 'api', namespace: 'shop' };
    world.cluster.put('HorizontalPodAutoscaler', { metadata, spec, status: { conditions } });
    world.pass('3h');
    return (await fixFor(world, 'KubeHpaMaxedOut')).map(describeStep).join('; ');
  }

  it('gets a higher maximum, and keeps its minimum', async () => {
    const steps = await maxedOut(2, [{ type: 'ScalingLimited', status: 'True' }]);
    expect(steps).toMatch(/maxReplicas.* 4 .* 6$/);
    expect(steps).not.toContain('minReplicas');
  });

  it.each([
    ['is pinned', 4, []],
    ['has no metrics', 2, [{ type: 'ScalingActive', status: 'False' }]],
  ])('gets a higher minimum too if it %s', async (_name, min, conditions) => {
    expect(await maxedOut(min, conditions)).toMatch(/maxReplicas.*minReplicas.* 6$/);
  });
});

describe('a workload at zero', () => {
  async function beside(container, ownerReferences) {
    const world = await stack();
    world.scale('api', 0);
    const copy = refOf('api-live');
    world.cluster.deploy({ ...copy, image: 'api:1', replicas: 2 });
    world.cluster.edit(copy, ({ metadata, spec }) => {
      metadata.ownerReferences = ownerReferences;
      spec.template.spec.containers[0].name = container;
    });
    world.pass('3h');
    return (await world.on('api')).ask();
  }
  const canary = [{ kind: 'Canary', name: 'shop-api', uid: 'c', controller: true }];

  it('is no fault while a controller runs a copy in its place, and the copy is examined', async () => {
    const answer = await beside('api', canary);
    expect(gist(answer)).toBe('weak-evidence');
    expect(answer.declined.reason).not.toContain('in trouble');
    expect(answer.observations.map(({ handle }) => handle)).toContain('logs:shop/api-live');
  });

  it.each([
    ['that nothing controls', 'api', undefined],
    ['that runs something else', 'cache', canary],
  ])('is scaled up beside a namesake %s', async (_name, container, owners) => {
    expect(gist(await beside(container, owners))).toBe('scaled-to-zero in api: scale-up');
  });
});
