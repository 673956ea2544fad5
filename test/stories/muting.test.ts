import { describe, expect, it } from 'vitest';
import { audit } from '../../src/commands/audit/audit.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { status } from '../../src/commands/status.ts';
import { localWorld } from '../support/world.ts';

async function shop(settings) {
  const world = await localWorld({ settings });
  return Object.assign(world, {
    async say(line, more) {
      const [verb, name, ...words] = line.split(' ');
      const context = { ...(await world.context()), ...more };
      return world.noticed(await sendCommand(context, undefined, verb, name, words));
    },
    titles: async () => (await world.forge.openPulls()).map(({ title }) => title),
  });
}

describe('a mute', () => {
  it('takes a name that no cluster can vouch for, and says so', async () => {
    const world = await shop({ environments: { production: {} } });
    const sourcesOf = () => Promise.reject(new Error('there is no kubeconfig'));
    for (const name of ['ads', 'namespace/outlet'])
      expect(await world.say(`mute ${name} 1h`, { sourcesOf })).toMatch(/unchecked.*no kubeconfig/);
    await expect(world.say('mute <ads> 1h', { sourcesOf })).rejects.toThrow('no kubeconfig');
    expect(await world.app.records.latest.mutes()).toHaveLength(2);
  });

  it('of one workload leaves its namesake in another namespace heard', async () => {
    const world = await shop({ environments: { production: { namespaces: ['shop', 'outlet'] } } });
    for (const namespace of ['shop', 'outlet'])
      world.shop.cluster.deploy({ namespace, name: 'ads', image: 'shop/ads:1', replicas: 1 });
    await expect(world.say('mute ads 1h')).rejects.toThrow('outlet/deployment/ads');
    await world.say('mute outlet/Deployment/ads 1h');
    for (const namespace of ['shop', 'outlet'])
      await world.alert({ alertname: 'Down', severity: 'critical', namespace, deployment: 'ads' });
    await world.pass('30s');
    const { data } = await status(await world.context());
    expect([data.incidents.length, data.quiet.length]).toEqual([1, 1]);
    expect(await world.say('mute outlet/Deployment/ads 0s')).toContain('is over');
  });

  it('of a proposal that waits for a place gives that place to the next', async () => {
    const world = await shop({ pullRequests: { maxOpen: 1 } });
    for (const service of ['catalog', 'cart', 'search']) {
      world.shop.setLoad(service, 2.4);
      await world.pass('1m');
    }
    expect(await world.say('mute cart 1h --reason known')).toMatch(/muted it until .* \(known\)/);
    await world.forge.update((await world.pull('catalog')).number, { state: 'closed' });
    await world.pass('2m');
    expect(await world.titles()).toEqual([expect.stringContaining(' on search ')]);
    expect(await world.say('mute cart 0s')).toMatch(/oncall unmuted it\.$/);
  });

  it('that is edited in git is a finding of the audit', async () => {
    const world = await shop();
    await world.say('mute cart 1h');
    const { latest } = world.app.records;
    const [{ path }] = await latest.mutes();
    const head = await world.commit({
      [path]: (await latest.read(path)).replaceAll('oncall', 'dana'),
    });
    expect((await audit(world.repository, head)).findings).toMatchObject([{ kind: 'edited' }]);
  });
});

it('warns that the status of a misspelt service is no good news', async () => {
  const world = await shop();
  const { warning } = await status({ ...(await world.context()), service: 'catalgo' });
  expect(warning).toContain('Did you mean "catalog"?');
});
