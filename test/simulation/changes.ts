import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { DAY, SECOND } from '../../src/core/base/time.ts';
import { TestShop } from '../support/shop.ts';

// A service that reads ConfigMaps, and the changes to them that break it.

export const PASSWORDS = { right: 'mK4vTq9zXw2LpR7c', wrong: 'Zb8nHy3sJd6GfE5u' };

export const FATAL = 'fifty';
export const isBad = (value) => value.startsWith('bad') || [FATAL, PASSWORDS.wrong].includes(value);
const harmfulKey = (config) => Object.keys(config).find((key) => isBad(config[key]));

export const GOOD = {
  env: { WORKERS: '4', DB_PASSWORD: PASSWORDS.right },
  flags: { pricing_mode: 'standard', banner: 'none', api_token: PASSWORDS.right },
};

/** Its requests fail, and its log says why, for as long as a pod has a harmful value. */
export class ConfiguredShop extends TestShop {
  /** By service. */
  reads = {};
  /** Alerts that fire whatever happens. */
  endless = [];

  configure(service, since) {
    const { cluster } = this;
    const reads = (this.reads[service] = { atStart: `${service}-env`, live: `${service}-flags` });
    for (const [map, data] of Object.entries(GOOD))
      cluster.put('ConfigMap', {
        metadata: { namespace: 'shop', name: `${service}-${map}` },
        data,
      });
    cluster.crashOn(FATAL);
    cluster.remove(shopRef(service));
    cluster.deploy({
      ...shopRef(service),
      image: `shop/${service}:1.0.0`,
      replicas: 2,
      reads,
      since,
    });
  }

  logErrors(service, now) {
    for (const { name, image, config } of this.cluster.podsAt(shopRef(service), now)) {
      const key = harmfulKey(config);
      const pod = { kind: 'Pod', namespace: 'shop', name };
      if (key) this.cluster.print(pod, `ERROR cannot use the setting ${key}`);
      if (image.endsWith('-errors')) this.cluster.print(pod, 'ERROR the basket has no total');
    }
  }

  activeAlerts(service, now) {
    const endless = this.endless.filter(({ labels }) => labels.deployment === service);
    return [...super.activeAlerts(service, now), ...endless];
  }

  errorRatio(service, time) {
    const usual = super.errorRatio(service, time);
    if (!this.reads[service] || usual === undefined) return usual;
    const ready = this.cluster.podsAt(shopRef(service), time).filter((pod) => pod.ready);
    const harmed = ready.filter(({ config }) => harmfulKey(config));
    return Math.max(usual, harmed.length && (0.4 * harmed.length) / ready.length);
  }
}

/** What a person with kubectl can do to the service. Each returns false if it has nothing to act on. */
export function handsOn({ shop, oracle, clock, services }) {
  const { cluster } = shop;
  const [service] = services;
  const refOf = (map) => ({ kind: 'ConfigMap', namespace: 'shop', name: `${service}-${map}` });
  const editTemplate = (mutate) => {
    oracle.touched(service);
    cluster.edit(shopRef(service), ({ spec }) => mutate(spec.template), 'kubectl-edit');
  };
  const hands = {
    editTemplate,
    read: (map) => cluster.get(refOf(map)),
    async set(map, data) {
      const live = await hands.read(map);
      if (!live || live.immutable) return false;
      oracle.touched(service);
      return cluster.edit(
        refOf(map),
        (object) => (object.data = { ...object.data, ...data }),
        'helm',
      );
    },
    remove(map) {
      oracle.deleted(service);
      cluster.remove(refOf(map));
    },
    create(map, fields) {
      const { namespace, name } = refOf(map);
      hands.remove(map);
      cluster.put('ConfigMap', { metadata: { namespace, name }, ...fields }, 'kubectl-create');
    },
    restart: () =>
      editTemplate(({ metadata }) => {
        const at = new Date(clock.now()).toISOString().replace('Z', '+00:00');
        metadata.annotations = { 'kubectl.kubernetes.io/restartedAt': at };
      }),
    async evict() {
      for (const { metadata } of await cluster.list('Pod', 'shop', { app: service }))
        cluster.remove({ kind: 'Pod', ...metadata });
    },
  };
  return hands;
}

const setVariables = (variables) => (template) => {
  const env = Object.entries(variables).map(([name, value]) => ({ name, value }));
  template.spec.containers[0].env = env;
  template.metadata.labels.release = variables.PLAN;
};

/** It is twice as likely as the others, since only its fix deletes an object. */
const REPLACED = 'ConfigMap replaced by an immutable one';

/** Each breaks the service. What it gives is a hotfix that does not help. */
const BAD_CHANGES = {
  async 'bad value in a mounted ConfigMap'({ set }) {
    await set('flags', { pricing_mode: 'bad', banner: 'sale' });
    return () => set('flags', { pricing_mode: 'bad-too' });
  },
  async 'bad value that is read at start'({ set, restart, evict }) {
    await set('env', { WORKERS: FATAL });
    restart();
    await evict();
    return restart;
  },
  async 'wrong password in a ConfigMap'({ set, restart }) {
    await set('env', { DB_PASSWORD: PASSWORDS.wrong });
    restart();
  },
  async 'ConfigMap deleted'({ remove, evict }) {
    remove('env');
    await evict();
  },
  [REPLACED]: ({ create }) =>
    create('flags', { immutable: true, data: { ...GOOD.flags, pricing_mode: 'bad' } }),
  'bad release of several fields'({ editTemplate }) {
    editTemplate(setVariables({ PLAN: 'bad', CACHE_PASSWORD: PASSWORDS.right }));
    return () => editTemplate(setVariables({ PLAN: 'bad-too' }));
  },
};

export const HOTFIX = 'hotfix that does not help';
export const CHANGE_FAULTS = [...Object.keys(BAD_CHANGES), HOTFIX];

export function configMeddlings(world) {
  const map = () => world.random.pick(['env', 'flags']);
  const acts = {
    'someone sets a restored key': ({ set }) =>
      set(
        ...world.random.pick([
          ['flags', { pricing_mode: 'theirs' }],
          ['env', { WORKERS: '8' }],
        ]),
      ),
    'someone adds a key': ({ set }) => set(map(), { note: `${world.random.below(100)}` }),
    async 'someone deletes a ConfigMap'({ read, remove }) {
      const chosen = map();
      return (await read(chosen)) ? remove(chosen) : false;
    },
    'someone creates a ConfigMap': ({ create }, chosen = map()) =>
      create(chosen, { data: GOOD[chosen] }),
  };
  return Object.fromEntries(
    Object.entries(acts).map(([name, act]) => [
      name,
      () => world.isOfChanges && act(handsOn(world)),
    ]),
  );
}

export function addConfig({ shop, services, clock }) {
  shop.configure(services[0], clock.now() - 3 * DAY);
}

/** Breaks the service once the journals have begun, and returns what mends it. */
export function makeBadChange(world) {
  const { random, shop, clock, services } = world;
  const hands = handsOn(world);
  const name = random.pick([...Object.keys(BAD_CHANGES), REPLACED]);
  world.every(10 * SECOND, () => shop.logErrors(services[0], clock.now()));
  world.after(random.seconds(5, 15), async () => {
    world.happens(name);
    const hotfix = await BAD_CHANGES[name](hands);
    if (hotfix && random.chance(0.3))
      world.after(random.seconds(5, 25), () => (world.happens(HOTFIX), hotfix()));
  });

  // An undo may bring the bad change back, and a person then mends it again.
  async function mend() {
    const pods = shop.cluster.podsAt(shopRef(services[0]), clock.now());
    if (pods.every(({ ready, config }) => ready && !harmfulKey(config))) return;
    for (const [map, data] of Object.entries(GOOD)) hands.create(map, { data });
    hands.editTemplate(({ spec }) => delete spec.containers[0].env);
    hands.restart();
  }
  return () => {
    shop.setLoad(services[0], 0.8);
    world.soon(mend);
    world.every(60 * SECOND, mend);
  };
}
