import { describe, expect, it, vi } from 'vitest';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { status } from '../../../src/commands/status.ts';
import { HOUR, MINUTE, toInstant } from '../../../src/core/base/time.ts';
import { alertSignal } from '../../../src/core/detect/alerts.ts';
import { leftUnwatched } from '../../../src/core/detect/unwatched.ts';
import { firing, recoveredAt } from '../../../src/core/incident/status.ts';
import { configWith } from '../../support/sources.ts';
import { localWorld, shopFiles, START } from '../../support/world.ts';

const environments = {
  production: { namespaces: ['shop'], alertmanager: 'http://alertmanager.invalid' },
};

/** With no alert rules of the shop's own, so that only a pulled source can raise anything. */
async function pulling(sources) {
  const board = { age: HOUR, receivers: ['pullcord', 'mail'], alerts: [], silences: [] };
  const alertmanager = { read: vi.fn(async () => board) };
  const ports = { alertmanagerAt: () => alertmanager };
  const world = await localWorld({ settings: { environments, sources }, ports });
  world.shop.notifications = () => [];
  world.restart = async (overrides) => {
    await world.stop();
    await world.start({ watcherFor: () => world.shop.cluster, ...overrides });
  };
  const names = async (service) => firing(await world.incident(service)).map(({ name }) => name);
  return {
    world,
    board,
    alertmanager,
    names,
    overview: async () => status(await world.context(), world),
  };
}
const slow = (deployment) => ({ alertname: 'Slow', namespace: 'shop', deployment });
const held = (deployment, fields = {}, receivers = ['pullcord']) => ({
  signal: {
    ...alertSignal('alertmanager', { labels: slow(deployment), startedAt: START }),
    ...fields,
  },
  receivers,
});

describe('polling Alertmanager', () => {
  it('catches up on what was lost, but takes no restart for a recovery', async () => {
    const { world, board, names } = await pulling();
    board.alerts = [
      held('cart'),
      held('search', { silenced: true }),
      held('payments', {}, ['mail']),
    ];
    await world.pass('70s');
    expect((await world.incidents()).map(({ opening }) => opening.service.name)).toEqual(['cart']);

    // Prometheus resumes with the old start, and that webhook is lost.
    await world.alert(slow('cart'), { status: 'resolved', startsAt: toInstant(START) });
    expect(await names('cart')).toEqual([]);
    await world.pass('55s');
    expect(await names('cart')).toEqual(['Slow']);

    Object.assign(board, { age: MINUTE, alerts: [] });
    await world.pass('2m');
    expect(await names('cart')).toEqual(['Slow']);
    board.age = HOUR;
    await world.pass('1m');
    expect(await names('cart')).toEqual([]);
    expect(await world.incidents()).toHaveLength(1);
  });

  it('ends no alert that it never held, and remembers over a restart which it did', async () => {
    const { world, board, names } = await pulling();
    for (const name of ['cart', 'search']) await world.alert(slow(name));
    board.alerts = [held('cart')];
    await world.pass('35s');
    board.alerts = [];
    await world.restart();
    await world.pass('70s');
    expect([await names('cart'), await names('search')]).toEqual([[], ['Slow']]);
  });

  it('lifts its silences once it is switched off', async () => {
    const { world, board } = await pulling();
    await world.alert(slow('cart'));
    board.alerts = [held('cart', { silenced: true })];
    await world.pass('35s');
    expect(firing(await world.incident('cart'))).toMatchObject([{ silenced: true }]);
    await world.commit({ 'pullcord.yaml': shopFiles()['pullcord.yaml'] });
    expect(firing(await world.incident('cart')).map(({ silenced }) => silenced)).toEqual([
      undefined,
    ]);
  });

  it('proposes nothing for a silenced alert, and keeps its incident open', async () => {
    const { world, board, overview } = await pulling();
    await world.pass('25s');
    world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
    await world.alert(slow('cart'));
    board.alerts = [held('cart', { silenced: true })];
    await world.pass('3m');
    expect(await world.incident('cart')).toMatchObject({ attempts: [], resolution: undefined });
    expect((await overview()).text).toContain('silenced or inhibited');
    board.alerts = [held('cart')];
    await world.pull('cart');
  });
});

describe('the sources', () => {
  it('fail apart, show it in status, follow the config, and rest on a standby', async () => {
    const { world, alertmanager, overview } = await pulling();
    await world.restart();
    alertmanager.read.mockRejectedValue(new Error('refused, password=hunter2swordfish'));
    world.shop.cluster.put('ConfigMap', {
      metadata: { namespace: 'default', name: 'pullcord-kill-switch' },
    });
    await world.pass('80s');
    const { text, data } = await overview();
    expect(data.sources).toMatchObject([
      { name: 'alertmanager', failing: true, lastSuccess: toInstant(START) },
      { name: 'changes', failing: false },
      { name: 'kubernetes', failing: false, cursor: expect.stringContaining('4 of 4 watches') },
    ]);
    expect(text).toMatch(
      /kill switch is engaged by the ConfigMap[^]*alertmanager Failing.*refused/,
    );
    expect(text).not.toContain('hunter2');

    await world.commit({ 'pullcord.yaml': shopFiles()['pullcord.yaml'] });
    await world.pass('10s');
    expect((await overview()).data.sources).toMatchObject([
      { name: 'changes' },
      { name: 'kubernetes' },
    ]);
    const watcherFor = vi.fn();
    await world.restart({
      watcherFor,
      lease: { hold: async () => false, release: async () => {} },
    });
    await world.pass('10s');
    expect(watcherFor).not.toHaveBeenCalled();
    await world.stop();
    world.clock.advanceTo(START + HOUR);
    expect((await overview()).data.troubles).toEqual([expect.stringContaining('Is it running?')]);
  });

  it.each([
    ['is switched off', { sources: { kubernetes: { enabled: false } } }],
    ['watches other namespaces', { environments: { production: { namespaces: ['bank'] } } }],
  ])('end the signals of one that %s, and say that it is no recovery', async (_, settings) => {
    const { world, names } = await pulling();
    await world.restart();
    world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
    await world.pull('cart');
    await world.until(async () => (await names('cart')).includes('CrashLooping'));
    await world.commit({ 'pullcord.yaml': shopFiles({ settings })['pullcord.yaml'] });
    expect((await world.incident('cart')).signals).toMatchObject([
      { name: 'PodsFailing', endedAt: world.clock.now(), unwatched: true },
      { name: 'CrashLooping', endedAt: world.clock.now(), unwatched: true },
    ]);
    expect(recoveredAt(await world.incident('cart'))).toBeUndefined();
    await world.until(async () => (await world.incident('cart')).resolution, '5m');
    expect((await world.log()).at(-1)).toContain('close, no longer watched');
  });

  it('end nothing that is unwatched while a fix is being judged', () => {
    const { signal } = held('cart', { source: 'webhook/removed' });
    const left = (attempts) =>
      leftUnwatched([{ signals: [signal], attempts }], configWith({}).config, new Map(), START);
    expect(left([])).toMatchObject({ signals: [{ unwatched: true }], later: false });
    expect(left([{ merged: 'oid' }])).toEqual({ signals: [], later: true });
  });

  it('find a crash loop, lose nothing to a full disk, and end it on another replica', async () => {
    const { world, names } = await pulling({ changes: { enabled: false } });
    await world.restart();
    vi.spyOn(world.spool, 'append').mockRejectedValueOnce(new Error('no space left'));
    world.shop.release('search', 'shop/search:2');
    world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
    await world.pull('cart');
    expect(await names('cart')).toEqual(['CrashLooping']);

    const blind = { read: () => ({ items: [], version: '1', error: 'forbidden' }), stop() {} };
    await world.restart({ state: stateInMemory(), watcherFor: () => ({ watch: () => blind }) });
    await world.pass('2m');
    expect(await names('cart')).toEqual(['CrashLooping']);

    world.shop.release('cart', 'shop/cart:3');
    await world.restart({ state: stateInMemory() });
    await world.until(async () => (await world.incident('cart')).resolution, '5m');
    expect(await world.incidents()).toHaveLength(1);
  });
});
