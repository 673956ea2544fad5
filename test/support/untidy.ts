import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { PACKAGE_ROOT } from '../../src/commands/package.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { findPull } from '../../src/commands/show.ts';
import { readConfigFiles } from '../../src/commands/validate.ts';
import { parseDuration } from '../../src/core/base/time.ts';
import { phaseOf } from '../../src/core/incident/fold.ts';
import { localWorld } from './world.ts';

const starter = await readConfigFiles(PACKAGE_ROOT);

/** The starter's failure classes and actions, in place of the demo's. */
export const STARTER = {
  'catalogs/shop.yaml': 'queries: []\n',
  'catalogs/actions.yaml': starter.get('catalogs/actions.yaml'),
  'catalogs/failure-classes.yaml': starter.get('catalogs/failure-classes.yaml'),
};

/** The shop, with what a person does to one of its services while it is in trouble. */
export async function untidyWorld(service, options = {}) {
  const world = await localWorld(options);
  const { cluster } = world.shop;
  const restart = (edit) => cluster.edit(shopRef(service), ({ spec }) => edit(spec.template));
  const attempts = async () => (await world.incidents()).flatMap((incident) => incident.attempts);
  const proposed = async () => (await attempts()).find((each) => phaseOf(each) === 'proposed');
  const setSize = (SIZE) =>
    cluster.put('ConfigMap', { metadata: { namespace: 'shop', name: 'limits' }, data: { SIZE } });

  /** Pullcord is stopped meanwhile, which makes the time pass quickly. */
  async function skip(duration) {
    await world.stop();
    world.clock.advanceTo(world.clock.now() + parseDuration(duration));
    await world.start();
  }

  if (options.readsConfig) {
    await world.stop();
    cluster.crashOn('fatal');
    setSize('50');
    restart(({ spec }) => (spec.containers[0].envFrom = [{ configMapRef: { name: 'limits' } }]));
    await world.start();
    await world.pass('30s');
    await skip('2d');
  }

  return Object.assign(world, {
    skip,
    attempts,
    ship: (tag, defect) => world.shop.release(service, `shop/${service}:${tag}`, { defect }),
    /** Edits its ConfigMap, and restarts it. Pods crash with the size `fatal`. */
    configure(size) {
      setSize(size);
      const annotations = { 'kubectl.kubernetes.io/restartedAt': String(world.clock.now()) };
      restart(({ metadata }) => (metadata.annotations = annotations));
    },
    close: async () =>
      world.noticed(
        await world.forge.update((await world.pull(service)).number, { state: 'closed' }),
      ),
    say: async (verb, ...words) =>
      world.noticed(await sendCommand(await world.context(), undefined, verb, service, words)),
    /** Waits for the next proposal, and says what it is. */
    async nextFix(patience = '15m') {
      const before = (await proposed())?.path;
      const { diagnosis } = await world.until(async () => {
        const attempt = await proposed();
        return attempt?.path !== before && attempt;
      }, patience);
      const { number } = await world.pull(service);
      const { decision } = await findPull(await world.context(), String(number));
      const [{ confidence }] = diagnosis.hypotheses;
      return { action: diagnosis.choice.action, confidence, checks: decision.governance.state };
    },
    /** Merges the open pull request, and gives its outcome. */
    async apply() {
      const { path } = await proposed();
      await world.merge(service);
      const ended = async () => (await attempts()).find((each) => each.path === path).outcome;
      return (await world.until(ended)).result;
    },
    /** How each attempt stands, or why it was declined. */
    story: async () =>
      (await attempts()).map(
        ({ diagnosis, outcome }) => diagnosis.declined?.code ?? outcome?.result ?? 'proposed',
      ),
  });
}
