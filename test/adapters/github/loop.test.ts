import { describe, expect, it } from 'vitest';
import { parseAddress } from '../../../src/adapters/github/address.ts';
import { tokenClient } from '../../../src/adapters/github/client.ts';
import { githubForge } from '../../../src/adapters/github/forge.ts';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { sharedWorld } from '../../support/github-world.ts';

const bodies = (repo, number) => repo.comments(number).map(({ body }) => body);

const callsTo = ({ requests }) => requests.filter(({ path }) => path.startsWith('/repos/'));
const answered = ({ requests }, code) => requests.filter(({ status }) => status === code).length;

function overload(world, service) {
  world.shop.setLoad(service, 2.4);
  return world.pull(service);
}

/** Each hardship is set up before the alert. `afterMerge` strikes again, and `met` shows that it did. */
const HARDSHIPS = {
  'every webhook dropped, and ten minutes of outage twice': async ({ github, pass, heard }) => {
    const afterMerge = async () => {
      github.outage = true;
      await pass('10m');
      github.outage = false;
    };
    await github.webhooks.idle();
    github.webhooks.mode = 'drop';
    heard.count = 0;
    await afterMerge();
    return { afterMerge, met: () => heard.count === 0 && answered(github, 503) > 10 };
  },

  'webhooks late, reordered and repeated, and one item to a page': ({ github }) => {
    Object.assign(github, { maxPageSize: 1 }).webhooks.mode = 'hold';
    return {
      afterMerge() {
        github.webhooks.mode = 'repeat';
        return github.webhooks.release({ reverse: true });
      },
      met: () => github.webhooks.deliveries.some(({ redelivery }) => redelivery),
    };
  },

  'a rate limit, and writes that succeed but answer 502': async ({ github, until, pass }) => {
    Object.assign(github, { maxPageSize: 100 }).webhooks.mode = 'deliver';
    github.failNext({ match: /POST.*pulls$/, status: 403, headers: { 'retry-after': '180' } });
    await until(async () => answered(github, 403) > 0);
    const asked = callsTo(github).length;
    await pass('2m');
    expect(callsTo(github)).toHaveLength(asked);

    const writes = [
      /POST.*pulls$/,
      /POST.*comments/,
      /PATCH.*comments/,
      /POST.*statuses/,
      /DELETE/,
    ];
    for (const match of writes) github.failNext({ match, afterEffect: true });
    return {
      afterMerge: () => github.failNext({ match: /POST.*git-receive-pack/, afterEffect: true }),
      met: () => answered(github, 502) === writes.length + 1,
    };
  },
};

describe('the loop on GitHub', () => {
  const shared = sharedWorld();
  const [first, second, third] = Object.keys(HARDSHIPS);

  it.each([
    ['merge', first, 'catalog'],
    ['squash', second, 'cart'],
    ['rebase', third, 'search'],
  ])('runs a %s once, and its revert undoes it, with %s', async (method, hardship, service) => {
    const { world } = shared;
    const { repo, shop } = world;
    const { writes } = shop.cluster;
    writes.length = 0;
    shop.setLoad(service, 2.4);
    const { afterMerge, met } = await HARDSHIPS[hardship](world);
    const { number, head } = await world.pull(service);
    await world.until(async () => repo.statuses(head.sha)['pullcord/approval']);
    expect(repo.statuses(head.sha)).toMatchObject({
      'pullcord/governance': { state: 'success' },
      'pullcord/approval': { state: 'pending' },
    });
    expect(writes).toEqual([]);

    repo.review(number, 'reviewer');
    await repo.merge(number, 'oncall', { method });
    await afterMerge();
    await world.noticed();
    await world.until(async () => (await world.incident(service)).resolution);
    expect([await world.replicas(service), writes.length]).toEqual([4, 1]);

    shop.setLoad(service, 0.8);
    const revert = await repo.revertPull(number, 'oncall');
    await world.noticed(await repo.merge(revert.number, 'oncall', { method }));
    await world.record(service, 'undo');
    await world.until(async () => repo.issues[0].body.includes('None.') && !world.app.stalled()[0]);

    expect(met()).toBe(true);
    expect([await world.replicas(service), writes.length]).toEqual([2, 2]);
    expect((await world.incident(service)).attempts).toMatchObject([
      { outcome: { result: 'fixed' }, undo: { result: 'undone' } },
    ]);
    expect(repo.pulls.filter(({ title }) => title.includes(` ${service} `))).toHaveLength(2);
    expect(bodies(repo, number)).toEqual([expect.stringMatching(/Undone:.*Fixed:/s)]);
    expect(repo.issues).toHaveLength(1);
    expect([...repo.branches.keys()].filter((name) => name.startsWith('pullcord/'))).toEqual([]);
  });

  it('makes no second dashboard, though its answer is lost or it is closed during a restart', async () => {
    const { world } = shared;
    const { repo, github } = world;
    await world.stop();
    repo.issues[0].state = 'closed';
    await world.start();
    expect(repo.issues.map(({ state }) => state)).toEqual(['open']);

    repo.issues.length = 0;
    github.failNext({ match: /POST.*issues$/, afterEffect: true });
    await world.pass('3m');
    expect(repo.issues).toHaveLength(1);
  });
});

describe('the console on GitHub', () => {
  const shared = sharedWorld({
    webhooks: false,
    policy: {
      approvers: [{ services: ['catalog'], teams: ['acme/team-storefront'] }],
      breakGlass: { users: ['lead'] },
      autoMerge: [{ action: 'scale-up', services: ['search'] }],
      freezes: [
        { name: 'launch', from: '2026-03-10 05:00', to: '2026-03-11 05:00', timeZone: 'UTC' },
      ],
    },
    settings: { notifications: { routes: [{ name: 'team', type: 'webhook' }] } },
  });

  async function reply(number, login, words) {
    const { repo, noticed } = shared.world;
    const { id } = await noticed(repo.comment(number, login, `/pullcord ${words}`));
    return bodies(repo, number)
      .filter((body) => body.includes(`reply:${id} `))
      .join();
  }

  it("asks the service's owners for review, and counts only the team that policy names", async () => {
    const { world } = shared;
    world.github.addTeam('acme', 'team-storefront', ['reviewer']);
    const { number, requestedTeams } = await world.overload();
    expect(requestedTeams).toEqual(['team-storefront']);
    world.repo.review(number, 'oncall');
    expect((await world.checks(number)).approval.state).toBe('pending');
    world.repo.review(number, 'reviewer');
    expect((await world.checks(number)).approval.description).toBe('Approved by reviewer');
  });

  it('makes no commit and gets only 304s while nothing happens', async () => {
    const { github, pass, repo } = shared.world;
    await pass('3m');
    const [seen, head] = [callsTo(github).length, repo.branches.get('main')];
    await pass('6m');
    const calls = callsTo(github).slice(seen);
    expect(new Set(calls.map(({ status }) => status))).toEqual(new Set([304]));
    expect(repo.branches.get('main')).toBe(head);
  });

  it('sees a request for changes that starts a new page', async () => {
    const { repo, pull, checks, noticed } = shared.world;
    const { number, reviews } = await pull('catalog');
    while (reviews.length < 100) repo.review(number, 'reader', 'COMMENTED');
    await noticed();
    repo.review(number, 'lead', 'CHANGES_REQUESTED');
    expect((await checks(number)).approval.description).toBe('lead requested changes');
    reviews.length = 2;
  });

  it("obeys a writer's comment once, and answers it", async () => {
    const { world } = shared;
    const { number } = await world.pull('catalog');
    const dashboard = world.repo.issues[0].number;
    expect(await reply(number, 'reader', 'resolve')).toBe('');
    expect(await reply(number, 'oncall', 'propose scale-up add=9')).toMatch(/Not done.*1 to 5/);
    expect(await reply(dashboard, 'oncall', 'ack')).toMatch(/Not done: Name an open incident/);
    expect(await reply(number, 'oncall', 'ack')).toMatch(/oncall acknowledged/);
    expect(await reply(dashboard, 'lead', 'mute catalog 2h')).toMatch(/lead muted it until/);

    const { id } = await world.noticed(world.repo.comment(number, 'lead', 'Looking.'));
    await world.pass('1s');
    await world.noticed(world.repo.editComment(id, 'oncall', '/pullcord resolve'));
    expect(bodies(world.repo, number).at(-1)).toMatch(/edited comment is not obeyed/);

    const said = world.repo.comments(number).length;
    await world.stop();
    await world.start();
    expect(world.repo.comments(number)).toHaveLength(said);
    expect(callsTo(world.github).filter(({ path }) => path.endsWith('_reviewers'))).toHaveLength(1);
    expect(await reply(number, 'reviewer', 'retry')).toMatch(/reviewer asked for another/);
    const { events } = await world.incident('catalog');
    expect(events.map(({ by, command }) => `${by.login} ${command.name}`)).toEqual([
      ...['oncall ack', 'lead mute', 'reviewer retry'],
    ]);
  });

  it("takes a terminal's command as that person's comment, though the answer cannot be posted", async () => {
    const { world } = shared;
    const { github, repo, clock, app } = world;
    // The commands and the restart before this have spent the budgets.
    await world.pass('4m');
    const terminal = (login) => {
      const token = github.tokenFor(login);
      const client = tokenClient(parseAddress(repo.url), token, { clock, writeSpacing: 0 });
      const forge = githubForge({ client, branch: 'main' });
      const operator = { id: String(github.addUser(login).id), login, bot: false };
      return sendCommand(
        { records: app.records, forge, clock, operator },
        forge,
        'resolve',
        'catalog',
        [],
      );
    };
    await expect(terminal('reader')).rejects.toThrow(/no write access/);
    let posts = 0;
    github.failNext({
      match: ({ method, path }) =>
        method === 'POST' && path.includes('/issues/1/') && ++posts === 2,
    });
    await world.noticed(await terminal('oncall'));
    await world.pass('30s');
    expect((await world.incident('catalog')).resolution.by.login).toBe('oncall');
    expect([posts, bodies(repo, 1).at(-1)]).toEqual([
      2,
      expect.stringContaining('called it resolved'),
    ]);
    expect(repo.pulls.map(({ state }) => state)).toEqual(['closed', 'closed']);
  });

  it('merges by itself only the commit that it decided, and does not hammer a refusal', async () => {
    const { world } = shared;
    const { github, repo } = world;
    const merges = () => github.requests.filter(({ path }) => path.endsWith('/merge'));
    let pushed;
    // Someone pushes between the decision and the merge.
    const pushFirst = ({ path }) => {
      if (path.endsWith('/merge'))
        pushed ??= repo.commit('oncall', repo.pulls.at(-1).head.ref, { 'NOTES.md': 'Mine.\n' });
      return false;
    };
    github.failNext({ match: pushFirst });
    const pull = await overload(world, 'search');
    expect((await world.checks(pull.number)).governance.state).toBe('failure');
    expect(merges().map(({ status }) => status)).toEqual([409]);

    github.failNext({ match: /PUT.*merge$/, status: 405 });
    await world.noticed(await repo.commit('oncall', pull.head.ref, { 'NOTES.md': null }));
    await world.pass('2m');
    expect(merges().map(({ status }) => status)).toEqual([409, 405]);
    expect(await world.record('search', 'execution')).toMatchObject({ approvers: [] });
    expect(await world.replicas('search')).toBe(4);
    await world.until(async () => (await world.incident('search')).resolution);
  });

  it('breaks glass in a freeze, and shows as forced everywhere', async () => {
    const { world } = shared;
    const { repo, clock } = world;
    clock.advanceTo(Date.parse('2026-03-10T05:00Z'));
    const frozen = await overload(world, 'cart');
    expect((await world.checks(frozen.number)).governance.state).toBe('failure');
    await reply(frozen.number, 'oncall', 'propose scale-up --force Carts are lost');
    const { number, title, body } = await world.until(async () =>
      repo.pulls.find((pull) => pull.number > frozen.number),
    );
    repo.review(number, 'lead');
    const { governance, approval } = await world.checks(number);
    expect([governance.state, approval.state]).toEqual(['success', 'success']);
    await world.noticed(await repo.merge(number, 'oncall'));
    const { proposal } = await world.record('cart', 'execution', 2);
    const { repository, latest } = world.app.records;
    const commit = (await repository.readCommit(latest.commit)).message;
    await world.until(async () => repo.issues[0].body.includes('being verified'));
    expect([proposal.forced, await world.replicas('cart')]).toEqual(['Carts are lost', 4]);

    const places = {
      ...{
        title,
        body,
        commit,
        governance: governance.description,
        approval: approval.description,
      },
      comment: bodies(repo, number).join(),
      dashboard: repo.issues[0].body,
      notice: world.notices.findLast(({ service }) => service === 'cart').text,
    };
    for (const [place, text] of Object.entries(places)) expect(text, place).toMatch(/forced/i);
  });
});

describe("a repository's address", () => {
  it.each([
    ['git@github.com:acme/ops.git', 'https://api.github.com'],
    ['ssh://git@ssh.github.com:443/acme/ops.git', 'https://api.github.com'],
    ['https://www.github.com/acme/ops/', 'https://api.github.com'],
    ['https://acme.ghe.com/acme/ops', 'https://api.acme.ghe.com'],
    ['https://git.example:8443/acme/ops.git', 'https://git.example:8443/api/v3'],
  ])('%s has its API at %s', (remote, api) => {
    expect(parseAddress(remote)).toMatchObject({ owner: 'acme', repo: 'ops', api });
  });
});
