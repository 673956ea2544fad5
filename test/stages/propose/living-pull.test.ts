import { describe, expect, it } from 'vitest';
import { shopRef } from '../../../src/adapters/simulated/shop.ts';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { UserError } from '../../../src/core/base/errors.ts';
import { HOUR } from '../../../src/core/base/time.ts';
import { parseCommand, wordsOf } from '../../../src/core/detect/commands.ts';
import { doubtOf, witnessedAt } from '../../../src/core/detect/recovery.ts';
import { dashboardBody } from '../../../src/present/status.ts';
import { readOverview } from '../../../src/store/overview.ts';
import { overload, rulesWith } from '../../support/cases.ts';
import { localWorld, OPERATOR, START } from '../../support/world.ts';

async function offered(options) {
  const world = await localWorld(options);
  overload(world);
  const { number } = await world.pull('catalog');
  return Object.assign(world, {
    number,
    /** Of every pull request there has been, oldest first. */
    async states() {
      const pulls = await Promise.all([1, 2, 3, 4].map((n) => world.forge.pull(n)));
      return pulls.flatMap((pull) => pull?.state ?? []);
    },
    comments: async () => (await world.forge.comments(number)).map(({ body }) => body),
    say: async (verb, ...words) =>
      world.noticed(await sendCommand(await world.context(), undefined, verb, 'catalog', words)),
  });
}

async function dashboardOf({ app, forge, clock }) {
  const open = await forge.openPulls();
  return dashboardBody('production', await readOverview(app.records.latest, open, clock.now()));
}

async function flap(world, times) {
  for (let flaps = 0; flaps < times; flaps++) {
    world.shop.setLoad('catalog', 0.8);
    await world.pass('40s');
    overload(world);
    await world.pass('40s');
  }
}

describe('one living pull request', () => {
  it('stays as it is while its alert flaps', async () => {
    const world = await offered();
    const { head, body } = await world.forge.pull(1);
    await flap(world, 4);
    expect((await world.incident('catalog')).events).toHaveLength(8);
    expect(await world.states()).toEqual(['open']);
    expect(await world.forge.pull(1)).toMatchObject({ head, body });
    expect(await world.comments()).toEqual([]);
  });

  it('closes itself once recovery has lasted', async () => {
    const world = await offered();
    world.shop.setLoad('catalog', 0.8);
    await world.pass('50s');
    expect(await world.states()).toEqual(['open']);
    await world.pass('1m');
    expect(await world.states()).toEqual(['closed']);
    expect(await world.comments()).toEqual([
      expect.stringContaining('recovered before it was merged'),
    ]);
    expect((await world.incident('catalog')).resolution).toBeDefined();
  });

  it("remembers a person's close, through flaps and a restart, until they retry", async () => {
    const world = await offered();
    await world.noticed(await world.forge.update(1, { state: 'closed' }));
    await flap(world, 2);
    await world.stop();
    await world.start();
    await world.pass('10m');
    expect(await world.states()).toEqual(['closed']);
    expect(await world.comments()).toEqual([expect.stringMatching(/Closed by a person.*retry/s)]);
    await world.say('retry');
    expect(await world.states()).toEqual(['closed', 'open']);
  });

  it.each([
    ['expired', (world) => world.pass('10m')],
    ['the rules have changed', (world) => world.setPolicy({ live: {} })],
    [
      'the cluster has changed',
      ({ shop }) => {
        shop.setLoad('catalog', 3.6);
        shop.cluster.edit(shopRef('catalog'), ({ spec }) => void (spec.replicas = 3));
      },
    ],
  ])('is replaced when it is stale: %s', async (why, change) => {
    const world = await offered({ policy: { expiry: '10m' } });
    await change(world);
    await world.pass('2m');
    expect(await world.states()).toEqual(['closed', 'open']);
    expect(await world.comments()).toEqual([expect.stringContaining(why)]);
  });

  it('keeps every reason in one comment, which follows a freeze ending and then the run', async () => {
    const freeze = (name, to) => ({ name, from: '2026-03-10 00:00', to, timeZone: 'UTC' });
    const freezes = [freeze('launch', '2026-03-10 03:05'), freeze('audit', '2026-03-10 03:10')];
    const world = await offered({ policy: { freezes } });
    const { head } = await world.forge.pull(1);
    const governance = async () =>
      (await world.forge.statuses(head)).find(({ context }) => context.endsWith('governance'));
    expect((await governance()).description).toBe('The freeze "launch" is in force (and 1 more)');
    expect(await world.comments()).toEqual([expect.stringMatching(/launch.*03:05.*audit.*03:10/s)]);

    await world.pass('11m');
    expect((await governance()).state).toBe('success');
    expect(await world.comments()).toEqual([expect.not.stringContaining('freeze')]);
    await world.merge('catalog');
    expect(await world.comments()).toEqual([expect.stringContaining('**Running:**')]);
    await world.record('catalog', 'outcome');
    expect(await world.comments()).toEqual([expect.stringContaining('**Fixed:**')]);
  });

  it('is closed after a restart, though its incident closed first', async () => {
    const world = await offered();
    await world.stop();
    const update = () => Promise.reject(new Error('502'));
    await world.start({ forge: { ...world.forge, update } });
    world.shop.setLoad('catalog', 0.8);
    await world.until(async () => (await world.incident('catalog')).resolution);
    await world.alert({ alertname: 'Unrelated' });
    await world.pass('1m');
    await world.stop();
    expect(await world.states()).toEqual(['open']);
    await world.start();
    expect(await world.states()).toEqual(['closed']);
  });
});

describe('missing data', () => {
  it('is not recovery, though the alert resolves', async () => {
    const world = await offered();
    world.shop.noData();
    await world.pass('10m');
    const { signals, resolution } = await world.incident('catalog');
    expect([signals[0].endedAt > START, resolution]).toEqual([true, undefined]);
    expect(await world.states()).toEqual(['open']);
    expect(world.app.stalled()).toMatchObject([
      { reason: expect.stringContaining('but saturation has no data') },
    ]);

    world.shop.noData(false);
    await world.pass('3m');
    expect(await world.states()).toEqual(['open']);
    expect(world.app.stalled()).toEqual([]);
  });

  it.each([
    ['has no data', 'noData'],
    ['cannot be read', 'telemetryDown'],
  ])('holds a real recovery only while the query %s', async (_name, fault) => {
    const world = await offered();
    world.shop[fault]();
    world.shop.setLoad('catalog', 0.8);
    await world.pass('5m');
    expect(await world.states()).toEqual(['open']);
    world.shop[fault](false);
    await world.pass('2m');
    expect(await world.states()).toEqual(['closed']);
    expect((await world.incident('catalog')).resolution).toBeDefined();
  });

  it('keeps the incident open after its proposal expires, until a person resolves it', async () => {
    const world = await offered({ policy: { expiry: '5m' } });
    world.shop.noData();
    await world.pass('10m');
    expect((await world.incident('catalog')).resolution).toBeUndefined();
    await world.say('resolve');
    expect((await world.incident('catalog')).resolution).toMatchObject({ by: OPERATOR });
  });

  it('is followed by recovery only on a healthy value, or after an hour of silence', () => {
    const doubted = (then, now) =>
      doubtOf({ comparison: 'below', threshold: 0.7 }, { then, now }) !== undefined;
    expect([doubted(null, 1.2), doubted(null, 0), doubted(0.8, 0.8), doubted(0.4, null)]).toEqual([
      ...[true, false, false, true],
    ]);
    const signals = [START - 1, START].map((endedAt) => ({ startedAt: START - HOUR, endedAt }));
    const incident = { opening: { at: START - HOUR, signals }, events: [], signals };
    expect(witnessedAt(incident, START + HOUR / 2)).toBe(START);
    expect(witnessedAt(incident, START + 3 * HOUR)).toBe(START + 2 * HOUR);
  });
});

describe('in a storm', () => {
  it('opens ten, worst first, and the rest wait visibly for a place', async () => {
    const world = await localWorld();
    const names = Array.from({ length: 12 }, (_, index) => `app${index}`);
    for (const name of names) {
      const workload = { namespace: 'shop', name, replicas: 1, image: `shop/${name}:1` };
      world.shop.cluster.deploy({ ...workload, since: START - 72 * HOUR });
      world.shop.hang(name);
    }
    await world.pass('5m');
    for (const [index, deployment] of names.entries()) {
      const severity = ['info', 'warning'][index] ?? 'critical';
      await world.alert({ alertname: 'Unready', namespace: 'shop', deployment, severity });
    }
    await world.pass('1m');
    const open = async () =>
      (await world.forge.openPulls()).map(({ title }) => /app\d+/.exec(title)[0]).sort();
    expect(await open()).toEqual(names.slice(2).sort());
    expect((await dashboardOf(world)).match(/waiting for a place/g)).toHaveLength(2);

    await world.noticed(await world.forge.update(1, { state: 'closed' }));
    await world.pass('1m');
    expect(await open()).toHaveLength(10);
    expect(await open()).toContain('app1');
  });
});

describe('the dashboard', () => {
  it('shows the mode, the kill switch, sick sources, and why an incident was declined', async () => {
    const world = await offered({ policy: { live: { production: ['catalog'] } } });
    world.shop.telemetryDown();
    world.shop.breakOutside('search');
    await world.record('search', 'diagnosis');
    await world.say('ack');
    await world.commit({ 'policies/kill-switch.yaml': 'engaged: true\nreason: drill\n' });
    await expect(await dashboardOf(world)).toMatchFileSnapshot('expected/dashboard.md');
  });
});

describe('a command', () => {
  const { config } = rulesWith();
  const policy = { breakGlass: { users: ['lead'], teams: [] } };
  const parse = (comment) => parseCommand(wordsOf(comment), { config, policy }, START);

  it.each([
    ['/pullcord retry', { name: 'retry' }],
    ['  /Pullcord ACK\r\nLooking now.', { name: 'ack' }],
    ['/pullcord mute 1h 30m', { name: 'mute', until: START + 1.5 * HOUR }],
    ['/pullcord propose\u00a0scale-up Add=3', { action: 'scale-up', parameters: { add: 3 } }],
    ['/pullcord propose restart —force “it is down”', { force: 'it is down' }],
  ])('is read from %j', (comment, command) => {
    expect(parse(comment)).toMatchObject(command);
  });

  it.each(['> /pullcord resolve', 'try /pullcord resolve', '`/pullcord ack`', '/pullcords ack'])(
    'is not read from %j',
    (comment) => expect(wordsOf(comment)).toBeUndefined(),
  );

  it.each([
    ['', /The commands are/],
    ['resolve once it is out', /takes no more words/],
    ['mute', /how long/],
    ['mute 8d', /most is 7d/],
    ['propose delete-all', /roll-back, scale-up, restart/],
    ['propose scale-up add=6', /1 to 5/],
    ['propose scale-up add=1.5', /name=number/],
    ['propose scale-up add=1 add=2', /twice/],
    ['propose scale-up constructor=1', /constructor/],
    ['propose scale-up --force', /Say why/],
  ])('%j is refused with what would do', (words, message) => {
    expect(() => parse(`/pullcord ${words}`)).toThrow(UserError);
    expect(() => parse(`/pullcord ${words}`)).toThrow(message);
  });

  it('works from the terminal, and is recorded with who gave it', async () => {
    const world = await offered();
    await world.say('ack');
    await world.say('retry');
    await world.say('propose', 'scale-up', 'add=3');
    expect((await world.pull('catalog')).body).toContain('+ replicas: 5');
    await world.say('mute', '2h');
    await world.say('resolve');
    expect(await world.states()).toEqual(['closed', 'closed', 'closed']);

    const { id, events } = await world.incident('catalog');
    expect(events.map(({ by, command }) => `${by.login} ${command.name}`)).toEqual(
      ['ack', 'retry', 'propose', 'mute', 'resolve'].map((name) => `oncall ${name}`),
    );
    await expect(sendCommand(await world.context(), undefined, 'retry', id, [])).rejects.toThrow(
      /is closed/,
    );
  });

  it('mute holds back the next proposal until it ends', async () => {
    const world = await offered({ policy: { expiry: '2m' } });
    await world.say('mute', '10m');
    await world.pass('9m');
    expect(await world.states()).toEqual(['closed']);
    await world.pass('2m');
    expect(await world.states()).toEqual(['closed', 'open']);
  });
});
