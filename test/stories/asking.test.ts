import { describe, expect, it } from 'vitest';
import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { audit } from '../../src/commands/audit/audit.ts';
import { merge, revert } from '../../src/commands/review.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { findPull } from '../../src/commands/show.ts';
import { checkContent } from '../../src/core/govern/content.ts';
import { draftProposal } from '../../src/core/govern/draft.ts';
import { countsAsIncident } from '../../src/core/incident/status.ts';
import { describeTimeline } from '../../src/present/incident.ts';
import { localWorld, SHOP_FILES } from '../support/world.ts';

/** Nothing but its timing speaks against a release, so Pullcord declines a bad one. */
const UNSURE = {
  'catalogs/shop.yaml': SHOP_FILES['catalogs/shop.yaml']
    .replace('      - workload: recent-rollout\n', '$&      - alert: [Never]\n')
    .concat(
      `
  - name: restore
    description: Undo a change.
    failureClasses: [bad-deploy]
    tiers: [critical, standard]
    blast: medium
    steps: [{ verb: restore, kinds: [Deployment] }]
    success: { workload: healthy, window: 5m }
`,
    ),
};

async function shop(options) {
  const world = await localWorld(options);
  return Object.assign(world, {
    async say(line, more) {
      const [verb, name, ...words] = line.split(' ');
      const context = { ...(await world.context()), ...more };
      return world.noticed(await sendCommand(context, undefined, verb, name, words));
    },
    async ship(service, version, defect) {
      world.shop.release(service, `shop/${service}:${version}`, { defect });
      await world.pass('2m');
    },
    /** Through the command, which refuses a pull request that fails its checks. */
    async accept(service) {
      const { number } = await world.pull(service);
      await world.noticed(await merge(await world.context(), String(number)));
      return String(number);
    },
    closed: (service) => world.until(async () => (await world.incident(service)).resolution),
    async findings() {
      const { repository } = world;
      return (await audit(repository, await repository.fetch(repository.main), {})).findings;
    },
  });
}

describe('a proposal that a person asks for', () => {
  it('needs no confidence on a critical tier, and goes back past a hotfix that did not help', async () => {
    const world = await shop({ files: UNSURE });
    await world.ship('payments', '2.0.0', 'errors');
    expect((await world.record('payments', 'diagnosis')).declined.code).toBe('weak-evidence');
    await world.ship('payments', '2.0.1', 'errors');

    await world.say('propose payments roll-back');
    const { body } = await world.pull('payments');
    expect(body).not.toMatch(/confidence|Likely cause/i);
    await world.accept('payments');
    await world.closed('payments');
    expect(await world.image('payments')).toBe('shop/payments:1.0.0');
    expect(await world.findings()).toEqual([]);
  });

  it('goes to the revision that it names, and lists them if there is none such', async () => {
    const world = await shop();
    await world.ship('search', '1.1.0');
    await world.ship('search', '1.2.0', 'errors');
    const { number } = await world.pull('search');

    await expect(world.say('propose search roll-back revision=9')).rejects.toThrow(
      /no revision 9\. It runs revision 3 .* 2 \(shop\/search:1\.1\.0, .* 1 \(shop\/search:1\.0\.0/,
    );
    await expect(world.say('propose search roll-back revision=3')).rejects.toThrow(/already runs/);
    await expect(world.say('propose search scale-up revision=1')).rejects.toThrow(/no parameter/);
    expect((await world.pull('search')).number).toBe(number);

    await world.say('propose shop/Deployment/search roll-back revision=1');
    await world.accept('search');
    await world.closed('search');
    expect(await world.image('search')).toBe('shop/search:1.0.0');
    expect(await world.incidents()).toHaveLength(1);
  });

  it('passes over a release that an earlier incident showed to be bad, unless it is named', async () => {
    const world = await shop({ files: UNSURE });
    await world.ship('search', '2.0.0', 'errors');
    await world.ship('search', '2.1.0');
    await world.closed('search');

    await world.say('propose search roll-back');
    const drafted = async (number) => (await world.record('search', 'diagnosis', number)).choice;
    expect((await drafted(1)).parameters).toEqual({ revision: 1 });
    await world.say('propose search roll-back revision=2');
    expect((await drafted(2)).parameters).toEqual({ revision: 2 });
    expect((await world.pull('search')).body).toContain('revision 2 was new when the service was');
  });

  it('undoes the change that it names, where none is blamed', async () => {
    const world = await shop({ files: UNSURE });
    world.shop.cluster.edit(shopRef('search'), ({ spec }) => void (spec.replicas = 7));
    await world.pass('1m');
    const refusal = await world.say('propose search restore').catch(({ message }) => message);
    const [, id] = /change=ID: (\w+)/.exec(refusal);
    await expect(world.say('propose search restore change=abc')).rejects.toThrow(/not among/);

    await world.say(`propose search restore change=${id}`);
    await world.accept('search');
    await world.closed('search');
    expect(await world.replicas('search')).toBe(2);
  });

  it('is refused by governance unless a recorded command asked for that very thing', async () => {
    const world = await shop();
    await world.say('propose search scale-up add=3');
    const { decision } = await findPull(await world.context(), 'search');
    expect(decision).toMatchObject({ governance: { state: 'success' }, autoMerge: false });

    const incident = await world.incident('search');
    const rules = await world.app.records.latest.rules();
    const [[event], [attempt]] = [incident.events, incident.attempts];
    const reasons = (events, own = attempt, attempts = [own]) => {
      const altered = { ...incident, events, attempts };
      const proposal = draftProposal(altered, own, rules.config);
      const found = checkContent(proposal, altered, own, rules.config, rules);
      return found.reasons.map(({ message }) => message).join();
    };
    const asking = (fields) => [{ ...event, command: { ...event.command, ...fields } }];
    expect(reasons([event])).toBe('');
    for (const events of [
      [],
      [{ ...event, by: { ...event.by, id: 'another' } }],
      [{ ...event, command: { name: 'retry' } }],
      asking({ action: 'restart' }),
      asking({ parameters: { add: 1 } }),
      asking({ force: 'now' }),
    ])
      expect(reasons(events)).toMatch(/No recorded command/);
    const again = { ...attempt, number: 2, path: `${incident.path}/2` };
    expect(reasons([event], again, [attempt, again])).toMatch(/No recorded command/);
    const unasked = { ...attempt, diagnosis: { ...attempt.diagnosis, request: undefined } };
    expect(reasons([event], unasked)).toMatch(/nobody asked/);
  });
});

describe('a request with no incident', () => {
  it('stays open across a restart, runs, closes uncounted, and can be reverted', async () => {
    const world = await shop();
    await world.ship('search', '1.1.0');
    expect(await world.say('propose search scale-up')).toMatch(/request search-\w+, for search/);
    const { title, body } = await world.pull('search');
    expect(`${title}\n${body}`).not.toMatch(
      /confidence|Likely cause|Request\b|no known cause|bad-deploy|trouble/,
    );
    await world.stop();
    await world.start();
    await world.pass('20m');
    const number = await world.accept('search');
    expect((await world.record('search', 'outcome')).result).toBe('fixed');
    await world.closed('search');
    expect(await world.replicas('search')).toBe(4);
    expect((await world.incidents()).filter(countsAsIncident)).toEqual([]);

    await world.noticed(await revert(await world.context(), number));
    expect((await world.record('search', 'undo')).result).toBe('undone');
    expect(await world.replicas('search')).toBe(2);
    expect(await world.findings()).toEqual([]);
  });

  it('hides no incident on the same service, and is replaced by a later request', async () => {
    const world = await shop();
    await world.say('propose search scale-up');
    await world.say('propose search scale-up add=1');
    await expect(world.say('retry search')).rejects.toThrow(/is a request/);
    await world.ship('search', '2.0.0', 'errors');
    const titles = (await world.forge.openPulls()).map(({ title }) => title.split(' ')[0]);
    expect(titles.sort()).toEqual(['roll-back', 'scale-up']);
    expect((await world.incidents()).map(countsAsIncident)).toEqual([false, true]);
  });

  it('is told of when it expires, even under planned work', async () => {
    const notifications = { routes: [{ name: 'pager', type: 'webhook' }] };
    const world = await shop({ settings: { notifications }, policy: { expiry: '5m' } });
    await world.say('mute service/search 1h');
    await world.say('propose search scale-up');
    expect((await world.pull('search')).body).not.toContain('Quiet');
    await world.closed('search');
    await world.pass('1s');
    expect(world.notices.at(-1).text).toMatch(/expired.*oncall asked for it, and can ask again/);
    const story = describeTimeline(await world.incident('search')).join('\n');
    expect(story.match(/asked for scale-up/g)).toHaveLength(1);
  });

  it('does not wait for a place among the open pull requests', async () => {
    const world = await shop({ settings: { pullRequests: { maxOpen: 1 } } });
    await world.ship('cart', '2.0.0', 'errors');
    await world.say('propose search scale-up');
    expect(await world.forge.openPulls()).toHaveLength(2);
  });

  it('says at once what is wrong with it, and records nothing', async () => {
    const environments = { production: { namespaces: ['shop', 'outlet'] } };
    const world = await shop({ settings: { environments } });
    const image = 'shop/ads:1.0.0';
    world.shop.cluster.deploy({ namespace: 'outlet', name: 'ads', image, replicas: 2 });
    world.shop.cluster.deploy({ namespace: 'shop', name: 'ads', image, replicas: 11 });
    for (const [line, why] of [
      ['propose serach scale-up', /Did you mean "search"/],
      ['propose ads scale-up', /shop\/deployment\/ads, outlet\/deployment\/ads/],
      ['propose shop/Deployment/ads scale-up', /13 replicas is past the action's limit/],
      ['propose payments restart', /not for tier critical/],
      ['propose cart roll-back', /no earlier release/],
      ['propose cart scale-up --force now', /Nobody is listed under breakGlass/],
    ])
      await expect(world.say(line)).rejects.toThrow(why);
    expect(await world.incidents()).toEqual([]);
  });

  it('asks which environment is meant, and warns where the cluster cannot be read', async () => {
    const environments = {
      production: { context: 'a', namespaces: ['shop'] },
      staging: { context: 'b' },
    };
    const world = await shop({ settings: { environments } });
    await expect(world.say('propose cart scale-up')).rejects.toThrow(/production, staging/);
    const sourcesOf = () => Promise.reject(new Error('there is no kubeconfig'));
    expect(
      await world.say('propose cart scale-up', { environment: 'production', sourcesOf }),
    ).toMatch(/may yet be declined.*no kubeconfig/);
    expect((await world.pull('cart')).title).toContain('in production');
  });
});
