import { expect, it } from 'vitest';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { show } from '../../../src/commands/show.ts';
import { status } from '../../../src/commands/status.ts';
import { githubWorld } from '../../support/github-world.ts';
import { localWorld, SHOP_FILES } from '../../support/world.ts';

const routes = [
  { name: 'carts', type: 'webhook', owners: ['team-checkout'] },
  { name: 'front', type: 'webhook', owners: ['team-storefront'] },
  { name: 'rest', type: 'webhook' },
];

/** `frontend` alerts, and `cart`, which it calls, has a bad release and no alert of its own. */
async function callerAlerts(edit = (text) => text, start = localWorld) {
  const path = 'catalogs/shop.yaml';
  const files = { [path]: edit(SHOP_FILES[path].replace('unit: ratio', '$&\n    signal: errors')) };
  const world = await start({
    webhooks: false,
    shop: { attenuation: 0.5 },
    settings: { notifications: { routes } },
    files,
  });
  for (const { owners = [] } of routes)
    for (const team of owners) world.github?.addTeam('acme', team, ['reviewer']);
  const append = world.spool.append.bind(world.spool);
  world.spool.append = (reports) =>
    append(reports.filter(({ signal }) => Object.values(signal.labels).includes('frontend')));
  world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
  await world.until(() => world.notices.length > 0);
  return world;
}
const heard = ({ notices }) => notices.map(({ route, kind }) => `${route} ${kind}`).sort();

it('names an incident for its cause, and tells that owner as well as the caller’s', async () => {
  const world = await callerAlerts();
  expect(heard(world)).toEqual(['carts proposed', 'front proposed']);
  expect(world.notices[0]).toMatchObject({
    ...{ service: 'cart', alerted: 'frontend' },
    text: expect.stringMatching(/^HighErrorRate on frontend, traced to cart in production/),
  });
  const context = await world.context();
  expect((await status(context)).data.incidents).toMatchObject([
    { service: 'cart', services: ['frontend'] },
  ]);
  expect((await show(context, 'cart')).text).toMatch(
    /roll-back on cart in production[^]*HighErrorRate on frontend/,
  );
});

it('asks both owners for review', async () => {
  const world = await callerAlerts(undefined, githubWorld);
  expect((await world.pull('cart')).requestedTeams).toEqual(['team-checkout', 'team-storefront']);
});

it('tells the cause’s owner when there is no fix to offer', async () => {
  const world = await callerAlerts((text) => text.replace('[bad-deploy]', '[stuck-process]'));
  expect(heard(world)).toEqual(['carts declined', 'front declined']);
});

it('aims a request at the cause, unless it names the caller', async () => {
  const world = await callerAlerts();
  const { id } = await world.incident('frontend');
  for (const [name, target] of [
    [id, 'cart'],
    ['frontend', 'frontend'],
  ]) {
    await world.noticed(
      await sendCommand(await world.context(), undefined, 'propose', name, ['restart']),
    );
    await world.until(async () =>
      (await world.forge.openPulls()).some(({ title }) => title.includes(`restart on ${target} `)),
    );
  }
  expect((await world.incident('frontend')).attempts).toHaveLength(3);
});
