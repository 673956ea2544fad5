import { describe, expect, it } from 'vitest';
import { SECOND, toInstant } from '../../../src/core/base/time.ts';
import { gist, GOLDEN, onAlert, refOf, stack, starterWith } from '../../support/reasoning.ts';
import { START } from '../../support/world.ts';

const served = (took = 20, perSecond = 2) => [perSecond, `INFO GET /price 200 ${took}ms`];
const failing = (why, perSecond = 2) => [perSecond, `ERROR GET /price: ${why}`];
const timesOut = (host) => failing(`Get "http://${host}:80/price": context deadline exceeded`);
const refused = (host) => failing(`dial tcp ${host}:80: connect: connection refused`);
const answers = (host, code) => failing(`${host} responded with status ${code}`);
const BUG = failing('TypeError: price is undefined');
const SHEDS = failing('server is busy, shedding request', 3);
const CALM = { web: [served(40)], api: [served(30)], db: [served(5)], mail: [served(5)] };

/** web calls api, which calls db and mail. They have served for a minute, and the journal saw no change. */
async function shop({ files, journal: coverage, replicas = 1 } = {}) {
  const world = await stack(files);
  const { cluster, clock } = world;
  const podsOf = (app) => cluster.list('Pod', 'shop', { app });
  const refOfPod = ({ metadata }) => ({ ...refOf(metadata.name), kind: 'Pod' });
  const journal = {
    entries: async () => [],
    objects: async () => [],
    coverage: async () => ({ since: START, blind: [], ...coverage }),
    hash: () => '',
  };
  const self = {
    ...world,
    /** Each service's pods log these lines, each so many times a second. */
    async run(seconds, logs) {
      const lines = [];
      for (const [name, kinds] of Object.entries(logs))
        for (const pod of await podsOf(name)) lines.push(...kinds.map((kind) => [pod, ...kind]));
      for (let second = 0; second < seconds; second++) {
        for (const [pod, times, text] of lines)
          for (let n = 0; n < times; n++) cluster.print(refOfPod(pod), text);
        world.pass('1s');
      }
    },
    /** From now on the service's pods fail their probe, which with `isNew` they have never passed. */
    async failProbe(name, message, { isNew } = {}) {
      for (const pod of await podsOf(name)) {
        const at = toInstant(clock.now());
        pod.status.conditions = [{ type: 'Ready', status: 'False', lastTransitionTime: at }];
        pod.status.containerStatuses[0].ready = false;
        if (isNew) pod.metadata.creationTimestamp = at;
        const involvedObject = refOfPod(pod);
        const metadata = { name: `${name}.probe`, namespace: 'shop' };
        const warning = { type: 'Warning', reason: 'Unhealthy', message, lastTimestamp: at };
        cluster.put('Event', { metadata, involvedObject, ...warning });
        const [list, get] = [cluster.list.bind(cluster), cluster.get.bind(cluster)];
        const swap = (object) => {
          if (object?.metadata.uid === pod.metadata.uid) return pod;
          if (object?.metadata.name !== name || !object.status?.readyReplicas) return object;
          return { ...object, status: { ...object.status, readyReplicas: 0 } };
        };
        cluster.list = async (...args) => (await list(...args)).map(swap);
        cluster.get = async (ref) => swap(await get(ref));
      }
    },
    /** Only this service alerts, and has for 15 seconds. */
    async ask(name = 'web', alert = 'HighErrorRate', config = world.config) {
      const { repository, telemetry } = world;
      const sources = { config, repository, cluster, clock, telemetry, journal };
      return (await onAlert(sources, refOf(name), alert, clock.now() - 15 * SECOND)).ask();
    },
    answer: async (...args) => gist(await self.ask(...args)),
  };
  if (replicas > 1) world.scale('api', replicas);
  world.pass('3h');
  await self.run(40, CALM);
  return self;
}

async function after(logs, options, ...alert) {
  const world = await shop(options);
  await world.run(25, logs);
  return world.answer(...alert);
}

describe('with only the front alerting, the reasoner', () => {
  const twoCallsDown = { web: [answers('api', 502)], api: [answers('db', 500)], db: [BUG] };
  async function released(name, logs, ...alert) {
    const world = await shop();
    world.release(name);
    await world.run(12, CALM);
    await world.run(25, logs);
    return world.answer('web', 'HighErrorRate', ...alert);
  }

  it('follows the errors to a release two calls away, whose pods are ready', async () => {
    expect(await released('db', twoCallsDown)).toBe('bad-deploy in db: roll-back');
  });

  it('follows them where the catalog knows of no call', async () => {
    const logs = {
      web: [answers('http://api/', 502)],
      api: [answers('http://db/', 500)],
      db: [BUG],
    };
    expect(await released('db', logs, starterWith({}))).toBe('bad-deploy in db: roll-back');
  });

  it("follows the dependencies' own logs where the callers say nothing", async () => {
    expect(await released('db', { ...CALM, db: [BUG] })).toBe('bad-deploy in db: roll-back');
  });

  it('spares the release of a service that only passes the errors on', async () => {
    expect(await released('api', twoCallsDown)).not.toContain('roll-back');
  });

  it.each([
    ['is slow from its start', 0, 'bad-deploy in db: roll-back'],
    ['was quick at first', 15, 'weak-evidence'],
  ])('follows the durations in the logs to a release that %s', async (_name, quick, expected) => {
    const world = await shop();
    world.release('db');
    await world.run(10, { ...CALM, db: [] });
    await world.run(quick, CALM);
    await world.run(25, { ...CALM, web: [served(1540)], api: [served(1530)], db: [served(1505)] });
    expect(await world.answer('web', 'HighLatency')).toBe(expected);
  });

  it('blames the dependency that the errors name, and not another that has no pods', async () => {
    const world = await shop();
    world.scale('mail', 0);
    world.scale('db', 0);
    await world.run(25, { web: [answers('api', 502)], api: [refused('db')] });
    expect(await world.answer()).toBe('scaled-to-zero in db: scale-up');
  });

  it('takes no path or file for a host', async () => {
    const world = await shop();
    world.scale('mail', 0);
    const line = failing('/mail at /app/mail.js:12: dial tcp db:80: connection refused');
    await world.run(25, { web: [answers('api', 502)], api: [line], db: [served()] });
    expect(await world.answer()).not.toContain('mail');
  });
});

describe('a process that has hung', () => {
  const waiting = { web: [timesOut('api')], api: [timesOut('db')] };
  const RESTART = 'stuck-process in db: restart';
  const TIMEOUT = 'Readiness probe failed: context deadline exceeded';
  const REFUSAL = 'Readiness probe failed: HTTP probe failed with statuscode: 503';

  // prettier-ignore
  it.each([
    ['is restarted once its probe times out', TIMEOUT, {}, 25, RESTART],
    ['is given a minute if it still answers its probe', REFUSAL, {}, 25, 'weak-evidence'],
    ['is restarted after that minute', REFUSAL, {}, 70, RESTART],
    ['is not a pod that is warming up', REFUSAL, { isNew: true }, 25, 'starting in db: no action'],
    ['is not one that takes long to warm up', TIMEOUT, { isNew: true }, 150, 'weak-evidence'],
  ])('%s', async (_name, message, pod, seconds, expected) => {
    const world = await shop();
    await world.failProbe('db', message, pod);
    await world.run(seconds, waiting);
    expect(await world.answer()).toBe(expected);
  });

  it('is not one whose probe fails because its dependency is starting', async () => {
    const world = await shop();
    await world.failProbe('db', REFUSAL, { isNew: true });
    await world.failProbe('api', TIMEOUT);
    await world.run(25, { web: [refused('api')] });
    expect(await world.answer()).toBe('starting in db: no action');
  });

  it('is restarted though its probe passes, when it has gone silent and its callers time out', async () => {
    expect(await after(waiting)).toBe(RESTART);
  });

  // prettier-ignore
  it.each([
    ['still logs', { ...waiting, db: [served()] }, {}],
    ['refuses connections', { ...waiting, api: [timesOut('db'), refused('db')] }, {}],
    ['could be behind a network policy that the journal cannot see', waiting, { blind: [{ kind: 'NetworkPolicy', reason: 'denied' }] }],
    ['went silent with no journal to vouch for it', waiting, { since: undefined }],
    ['is only idle because its caller is failing', { web: [answers('api', 500)], api: [BUG] }, {}],
  ])('is not a ready one that %s', async (_name, logs, journal) => {
    expect(await after(logs, { journal })).not.toContain('restart');
  });
});

describe('an overload', () => {
  const surge = {
    web: [served(900, 5), answers('api', 503)],
    api: [served(800, 5), SHEDS],
    db: [served(5, 5)],
  };
  const slowSurge = {
    web: [served(900, 6)],
    api: [served(880, 6)],
    db: [served(5, 6)],
    mail: [served(5, 6)],
  };
  const SCALE = 'overload in api: scale-up';

  it('is told from the rate of the log and its rejections', async () => {
    expect(await after(surge)).toBe(SCALE);
  });

  it('is told from the durations in the log, in the service where the delay starts', async () => {
    expect(await after(slowSurge, {}, 'web', 'HighLatency')).toBe(SCALE);
  });

  it('gets as many replicas as the work needs, within the range of the action', async () => {
    const added = async (replicas) => {
      const world = await shop({ replicas });
      await world.run(25, surge);
      return (await world.ask()).choice.parameters.add;
    };
    expect([await added(1), await added(2), await added(6)]).toEqual([2, 3, 5]);
  });

  // prettier-ignore
  it.each([
    ['rejections while it gets less done', { ...surge, api: [served(800, 1), SHEDS] }],
    ['more work that it copes with', { web: [served(40, 6)], api: [served(30, 6)], db: [served(5, 6)] }],
    ['a queue that fills while a dependency times out', { ...surge, api: [...surge.api, timesOut('db')] }],
    ['a queue that fills while an outside API times out', { ...surge, api: [...surge.api, timesOut('rates.example.com')] }],
    ['more warnings', { ...surge, api: [served(800), [6, 'WARN slow query']] }],
    ['delay that a dependency with no log could be causing', { ...slowSurge, mail: [] }],
  ])('is not %s', async (_name, logs) => {
    expect(await after(logs, {}, 'web', 'HighLatency')).not.toContain('scale-up');
  });

  it('is not the work that one pod took over while another was replaced', async () => {
    const world = await shop({ replicas: 2 });
    const [{ metadata }] = await world.cluster.list('Pod', 'shop', { app: 'api' });
    world.cluster.remove({ ...refOf(metadata.name), kind: 'Pod' });
    await world.run(25, surge);
    expect(await world.answer()).not.toContain('scale-up');
  });

  it('is not a rush that is over', async () => {
    const world = await shop();
    await world.run(25, surge);
    await world.run(22, { api: [served(30, 5)] });
    expect(await world.answer('api')).not.toContain('scale-up');
  });

  it('is in the dependency, when that is what is slow', async () => {
    const logs = { ...slowSurge, db: [served(850, 6)] };
    expect(await after(logs, {}, 'web', 'HighLatency')).toBe('overload in db: scale-up');
  });

  it('goes by a golden signal rather than the log, where there is one', async () => {
    const world = await shop({ files: { 'catalogs/queries.yaml': GOLDEN } });
    await world.run(25, surge);
    expect(await world.answer('api')).not.toContain('scale-up');
    world.shift('traffic api', 400);
    expect(await world.answer('api')).toBe(SCALE);
  });
});

describe('a harmless release ten minutes before', () => {
  // prettier-ignore
  it.each([
    ['a hang', { web: [timesOut('api')] }, 'stuck-process in api: restart'],
    ['a surge', { web: [answers('api', 503)], api: [served(800, 5), SHEDS] }, 'overload in api: scale-up'],
  ])('does not hide %s', async (_name, logs, expected) => {
    const world = await shop();
    world.release('api');
    await world.run(12, CALM);
    await world.run(600, { api: CALM.api });
    await world.run(25, logs);
    expect(await world.answer()).toBe(expected);
  });
});

describe('a failing API outside the cluster', () => {
  const HOST = 'rates.example.com';
  const calling = (line) => ({ web: [answers('api', 502)], api: [line] });

  it.each([[answers(`https://${HOST}/v1`, 503)], [timesOut(HOST)]])(
    'is named, and the release before it is left alone (%s)',
    async (line) => {
      const world = await shop();
      world.release('api');
      await world.run(30, CALM);
      await world.run(25, calling(line));
      const answer = await world.ask();
      expect(gist(answer)).toBe('outside-failure in api: no action');
      expect(answer.hypotheses[0].evidence.map(({ shows }) => shows).join()).toContain(
        `${HOST}, which is outside the cluster, is failing`,
      );
    },
  );

  it.each([401, 404])('is not one that answers %i to what it was sent', async (code) => {
    const line = failing(`request to ${HOST} failed: status ${code}`);
    expect(await after(calling(line))).not.toContain('outside-failure');
  });
});

describe('a caller', () => {
  it('is not blamed for a dependency that fails because its own credential is refused', async () => {
    const logs = { api: [answers('db', 500)], db: [failing('password authentication failed')] };
    const world = await shop();
    await world.run(25, logs);
    const [caller] = (await world.ask('api')).hypotheses;
    expect(caller.against).toEqual(['it depends on db, also in trouble']);
  });

  const suspectsOf = async (logs) => {
    const world = await shop();
    await world.run(25, logs);
    const { observations } = await world.ask('db');
    return observations
      .filter(({ tool }) => tool === 'logs')
      .map(({ arguments: { name } }) => name);
  };

  it("is examined when its dependency's errors are of a bad credential, or of callers that hang up", async () => {
    expect(await suspectsOf({ db: [failing('invalid token')] })).toContain('api');
    expect(await suspectsOf({ db: [failing('write: broken pipe')] })).toContain('api');
    expect(await suspectsOf({ db: [BUG] })).toEqual(['db']);
  });
});
