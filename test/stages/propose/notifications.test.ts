import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished } from 'vitest';
import { httpNotifier } from '../../../src/adapters/notify/http.ts';
import { shopRef } from '../../../src/adapters/simulated/shop.ts';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { overload } from '../../support/cases.ts';
import { localWorld } from '../../support/world.ts';

const route = (name, fields) => ({ name, type: 'webhook', ...fields });
const SECRET = 'T0KEN';

/** Every route leads to a loopback server, which answers as `world.answer` says. */
async function notifyingWorld(routes, policy = {}, settings = {}) {
  const received = [];
  const server = createServer(async (request, response) => {
    const letter = { to: request.url.split('_').at(-1).toLowerCase(), body: await json(request) };
    const status = world.answer(letter);
    if (status === 200) received.push(letter);
    response.writeHead(status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());

  const world = await localWorld({ policy, settings: { notifications: { routes }, ...settings } });
  return Object.assign(world, {
    received,
    answer: () => 200,
    notifier: httpNotifier((name) => `http://127.0.0.1:${server.address().port}/${SECRET}/${name}`),
    heard: () => received.map(({ to, body }) => `${to} ${body.kind}`),
    say: async (verb, service, ...words) =>
      world.noticed(await sendCommand(await world.context(), undefined, verb, service, words)),
  });
}

describe('notifications', () => {
  it("go to the owner's route, and otherwise to the one with no owners", async () => {
    const world = await notifyingWorld([
      route('storefront', { type: 'slack', owners: ['group:default/Team-Storefront'] }),
      route('rest'),
    ]);
    overload(world);
    await world.pull('catalog');
    world.shop.setLoad('cart', 2.4);
    await world.pull('cart');
    const [catalog, cart] = [await world.incident('catalog'), await world.incident('cart')];
    const text = (service, { id }) =>
      `HighSaturation on ${service} in production (${id}). scale-up is ready for review.`;
    expect(world.received).toEqual([
      {
        to: 'storefront',
        body: {
          text: `${text('catalog', catalog)}\npullcord show 1`,
          ...{ mrkdwn: false, unfurl_links: false, unfurl_media: false },
        },
      },
      {
        to: 'rest',
        body: {
          ...{ id: `${cart.id}/1/proposed`, kind: 'proposed', at: '2026-03-10T03:00:40.000Z' },
          ...{ environment: 'production', incident: cart.id, service: 'cart' },
          ...{ text: text('cart', cart), url: 'pullcord show 2', severity: 'warning' },
        },
      },
    ]);
  });

  it('remind, then escalate, then tell the outcome and stand down, each once through a restart', async () => {
    const world = await notifyingWorld([route('team'), route('lead', { escalation: true })]);
    overload(world);
    await world.pass('10m');
    expect(world.heard()).toEqual(['team proposed']);
    await world.pass('20m');
    expect(world.heard()).toEqual(['team proposed', 'team reminder']);
    await world.stop();
    await world.start();
    await world.pass('1m');
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    expect(world.heard().slice(2).sort()).toEqual([
      'lead escalation',
      'lead resolved',
      'team escalation',
      'team outcome',
      'team resolved',
    ]);
  });

  it('stop reminding once someone acknowledges', async () => {
    const world = await notifyingWorld([route('team')]);
    overload(world);
    await world.pull('catalog');
    await world.say('ack', 'catalog');
    await world.pass('35m');
    expect(world.heard()).toEqual(['team proposed']);
  });

  it('remind again for a proposal that comes after the acknowledgement', async () => {
    const world = await notifyingWorld([route('team')]);
    overload(world);
    await world.pull('catalog');
    await world.say('ack', 'catalog');
    await world.pass('1m');
    await world.say('retry', 'catalog');
    await world.pass('20m');
    expect(world.heard()).toEqual(['team proposed', 'team proposed', 'team reminder']);
  });

  it('escalate an incident that waits for a place among the open pull requests', async () => {
    const world = await notifyingWorld([route('team')], {}, { pullRequests: { maxOpen: 1 } });
    overload(world);
    await world.pull('catalog');
    world.shop.setLoad('cart', 2.4);
    await world.pass('32m');
    expect(
      world.received.map(({ body }) => body).filter(({ service }) => service === 'cart'),
    ).toMatchObject([
      { kind: 'escalation', text: expect.stringContaining('has waited 30m for a place') },
    ]);
  });

  it('that a mute held back are not released by a second mute', async () => {
    const world = await notifyingWorld([route('team')]);
    overload(world);
    await world.pull('catalog');
    await world.say('mute', 'catalog', '1h');
    world.shop.setLoad('catalog', 9);
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    await world.pass('1m');
    await world.say('mute', 'catalog', '2h');
    expect(world.heard()).toEqual(['team proposed']);
  });

  it('that fail block nothing, name no address, and arrive once the route is back', async () => {
    const world = await notifyingWorld([route('down'), route('up')]);
    world.answer = ({ to }) => (to === 'down' ? 503 : 200);
    overload(world);
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
    expect(world.heard()).toEqual(['up proposed', 'up outcome', 'up resolved']);
    expect(world.app.stalled()).toMatchObject([{ reason: 'The route down answered 503.' }]);
    expect(JSON.stringify(world.logs)).not.toContain(SECRET);

    await world.stop();
    world.answer = () => 200;
    await world.start();
    expect(world.heard().slice(3)).toEqual(['down proposed', 'down outcome', 'down resolved']);
  });

  it('are not held up by one that the route will not take', async () => {
    const world = await notifyingWorld([route('team')]);
    world.answer = ({ body }) => (body.kind === 'proposed' ? 400 : 200);
    overload(world);
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    expect(world.heard()).toEqual(['team outcome', 'team resolved']);
  });
});

describe('even when muted, and with no route for the owner', () => {
  async function muted(policy) {
    const world = await notifyingWorld([route('others', { owners: ['team-checkout'] })], policy);
    overload(world);
    await world.pull('catalog');
    await world.say('mute', 'catalog', '2h');
    return Object.assign(world, { texts: () => world.received.map(({ body }) => body.text) });
  }

  it('a decline notifies', async () => {
    const world = await muted();
    world.shop.telemetryDown();
    await world.say('retry', 'catalog');
    expect(world.texts()).toEqual([expect.stringContaining('has no fix to offer')]);
  });

  it('an ungoverned merge notifies', async () => {
    const world = await muted({ singleOperator: false });
    await world.merge('catalog');
    expect(world.texts()).toEqual([expect.stringContaining('Blocked, so it did not run: 0 of 1')]);
  });

  it('a refused undo notifies', async () => {
    const world = await muted();
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    world.shop.cluster.edit(shopRef('catalog'), ({ spec }) => void (spec.replicas = 7));
    await world.revert('catalog');
    expect(world.texts()).toEqual([expect.stringContaining('Undo refused')]);
  });

  it('an undo that cannot go ahead notifies, once', async () => {
    const world = await muted();
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    await world.commit({ 'policies/kill-switch.yaml': 'engaged: true\n' });
    await world.revert('catalog');
    await world.pass('15m');
    expect(world.texts()).toEqual([expect.stringMatching(/stuck since.*kill switch/)]);
  });
});
