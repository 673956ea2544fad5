import fc from 'fast-check';
import { parse as parseHtml } from 'parse5';
import { describe, expect, it } from 'vitest';
import { report } from '../../../src/commands/report.ts';
import { merge } from '../../../src/commands/review.ts';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { findPull, show, showPage } from '../../../src/commands/show.ts';
import { status } from '../../../src/commands/status.ts';
import { DAY, HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { backtestRules } from '../../../src/core/govern/backtest.ts';
import { confidenceAfter, lessonOf } from '../../../src/core/predict/lessons.ts';
import { STAGES } from '../../../src/stages/stages.ts';
import { changeTree } from '../../../src/store/git/tree.ts';
import { calm, CATALOG, fixFiles } from '../../support/actions.ts';
import { rulesWith } from '../../support/cases.ts';
import { localWorld, shopFiles } from '../../support/world.ts';

const closed = (world) => world.until(async () => (await world.incident('catalog'))?.resolution);
const titles = async (world) => (await world.forge.openPulls()).map(({ title }) => title);
const LEARNING = { learning: { winsForAutoMerge: 2, draftRunbooks: false } };
const ONE_WIN = { learning: { winsForAutoMerge: 1, draftRunbooks: false } };
const GRANT = 'Let scale-up merge by itself for catalog in production';

/** Puts the shop back as it was, as a person would by hand, and skips ahead with Pullcord stopped. */
async function later(world, duration = DAY + HOUR) {
  calm(world);
  world.shop.cluster.edit(CATALOG, ({ spec }) => (spec.replicas = 2));
  await world.stop();
  world.clock.advanceTo(world.clock.now() + duration);
  await world.start();
}

async function overload(world) {
  const last = await world.incident('catalog');
  world.shop.setLoad('catalog', 2.4);
  return world.until(async () => {
    const incident = await world.incident('catalog');
    return incident?.id !== last?.id && incident.attempts[0]?.diagnosis;
  });
}

async function win(world) {
  const diagnosis = await overload(world);
  await world.merge('catalog');
  await closed(world);
  return diagnosis;
}

const granted = (since) => ({
  policy: { autoMerge: [{ action: 'scale-up', services: ['catalog'], since }] },
});

describe('earning autonomy', () => {
  it('goes from wins to a grant that a person merges, to a fix that merges by itself, until a miss', async () => {
    const world = await localWorld({ settings: LEARNING });
    const confidences = [];
    for (let wins = 0; wins < 3; wins++) {
      confidences.push((await win(world)).hypotheses[0].confidence);
      // A win counts only once a day has passed without the symptom returning.
      expect(await titles(world)).toHaveLength(wins < 2 ? 0 : 1);
      await later(world);
    }
    expect(confidences[2]).toBeGreaterThan(confidences[0]);

    await world.pass('5m');
    const [pull] = await world.forge.openPulls();
    expect(pull.title).toBe('Let scale-up merge by itself for catalog in production');
    expect(pull.body).toMatch(/(\n\| catalog-\w+, .* \| Fixed in \w+ \|){2}/);
    const context = await world.context();
    expect((await status(context)).text).toContain(`pullcord show ${pull.number}`);
    expect((await show(context, String(pull.number))).text).toMatch(
      /\+ autoMerge:[^]*Backtest: 3 of the last 3[^]*would be live, merging by itself. It ended: fixed/,
    );
    await world.noticed(await merge(context, String(pull.number)));

    await overload(world);
    await closed(world);
    expect(await world.attempt('catalog')).toMatchObject({
      execution: { approvers: [] },
      outcome: { result: 'fixed' },
    });

    await later(world);
    world.shop.lockContention('catalog');
    await world.until(
      async () => (await world.attempt('catalog'))?.outcome?.result === 'no-effect',
    );
    world.shop.mend('catalog');
    await world.pass('5m');
    // Long enough for the miss to have left the track record.
    await later(world, 40 * DAY);
    await overload(world);
    await world.pass('5m');
    expect((await world.attempt('catalog')).merged).toBeUndefined();
    const { number } = await world.pull('catalog');
    expect((await findPull(await world.context(), String(number))).decision.notes).toEqual([
      expect.stringContaining('suspended'),
    ]);
  });

  it('is offered as soon as the deciding win is a day old, through a restart', async () => {
    const world = await localWorld({ settings: ONE_WIN });
    await win(world);
    // Later commits leave the win behind the mark that a start diffs from.
    const alert = await world.alert({
      alertname: 'Other',
      namespace: 'shop',
      deployment: 'search',
    });
    await world.alert(alert.labels, { ...alert, status: 'resolved' });
    await world.pass('10m');
    await later(world, DAY - 20 * MINUTE);
    expect(await titles(world)).toEqual([]);
    await world.pass('10m');
    expect(await titles(world)).toEqual([GRANT]);
  });

  it('is offered afresh when another grant has changed the policy under it', async () => {
    const world = await localWorld({ settings: ONE_WIN });
    world.shop.setLoad('cart', 2.4);
    await world.merge('cart');
    await world.until(async () => (await world.incident('cart')).resolution);
    await win(world);
    await later(world);
    expect(await titles(world)).toHaveLength(2);
    for (let grants = 0; grants < 2; grants++) {
      const [offer] = await world.forge.openPulls();
      expect(await world.noticed(await world.forge.merge(offer))).toBe('merged');
      await world.pass('1m');
    }
    const { autoMerge } = (await world.app.records.latest.rules()).config.policies.get(
      'production',
    );
    expect(autoMerge.flatMap(({ services }) => services).sort()).toEqual(['cart', 'catalog']);
    expect(await titles(world)).toEqual([]);
  });

  async function missWhileOffered(world, ports = {}) {
    await win(world);
    await later(world);
    const [offer] = await world.forge.openPulls();
    await world.stop();
    await world.start(ports);
    world.shop.lockContention('catalog');
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    return offer;
  }

  it('is withdrawn by a miss while it is on offer, and can be earned again', async () => {
    const world = await localWorld({ settings: ONE_WIN });
    const { number } = await missWhileOffered(world);
    world.shop.mend('catalog');
    await world.pass('10m');
    expect(await world.forge.pull(number)).toMatchObject({
      state: 'closed',
      body: expect.stringMatching(/^\*\*Withdrawn/),
    });
    await later(world);
    await win(world);
    await later(world);
    const [again] = await world.forge.openPulls();
    expect(again.title).toBe(GRANT);

    await world.forge.update(again.number, { state: 'closed' });
    await later(world);
    expect(await titles(world)).toEqual([]);
  });

  it('stays suspended by a miss from before it was merged, however long ago', async () => {
    const world = await localWorld({ settings: ONE_WIN });
    // With no learn stage, nothing withdraws it.
    const offer = await missWhileOffered(world, {
      only: STAGES.filter((stage) => stage !== 'learn'),
    });
    expect(await world.forge.merge(offer)).toBe('merged');
    world.shop.mend('catalog');
    await world.pass('10m');
    // While its incident is open, the miss stays in the track record.
    await world.noticed(
      await sendCommand(await world.context(), undefined, 'resolve', 'catalog', []),
    );
    await closed(world);
    await later(world, 31 * DAY);
    await overload(world);
    await world.pass('2m');
    expect(await world.replicas('catalog')).toBe(2);
  });

  it("is suspended by a person's revert, before the symptom that it brings back can merge again", async () => {
    const world = await localWorld(granted());
    await overload(world);
    await closed(world);
    await world.revert('catalog');
    await world.pull('catalog');
    await world.pass('5m');
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('is suspended by a symptom that returns within a day, until a later grant and no sooner', async () => {
    const world = await localWorld(granted());
    await overload(world);
    await closed(world);
    await later(world, HOUR);
    await overload(world);
    await world.pass('2m');
    expect(await world.replicas('catalog')).toBe(2);
    calm(world);
    await closed(world);
    await later(world, 31 * DAY);
    await overload(world);
    await world.pass('2m');
    expect(await world.replicas('catalog')).toBe(2);
    await world.setPolicy(granted(new Date(world.clock.now()).toISOString()).policy);
    await world.pass('1m');
    expect(await world.replicas('catalog')).toBe(4);
  });
});

describe('a track record', () => {
  it('moves confidence within bounds, less the older it is', () => {
    const run = fc.record({
      at: fc.integer({ min: 0, max: 30 * DAY }),
      result: fc.constantFrom('worked', 'missed', 'returned', 'rejected'),
    });
    fc.assert(
      fc.property(fc.array(run), fc.integer({ min: 0, max: 100 }), (runs, percent) => {
        const [before, now] = [percent / 100, 30 * DAY];
        const after = (more, at = now) => confidenceAfter(before, lessonOf([...runs, ...more], at));
        expect(after([])).toBeGreaterThanOrEqual(before * 0.6 - 0.005);
        expect(after([])).toBeLessThanOrEqual(before + (1 - before) * 0.3 + 0.005);
        expect(after([{ at: now, result: 'missed' }])).toBeLessThanOrEqual(after([]));
        expect(Math.abs(after([], 2 * now) - before)).toBeLessThanOrEqual(
          Math.abs(after([]) - before) + 1e-9,
        );
      }),
    );
  });

  it('lowers confidence for misses that repeat, and never for what people chose or one miss', () => {
    const after = (...runs) =>
      confidenceAfter(
        0.79,
        lessonOf(
          runs.map((run) => ({ at: 0, ...run })),
          0,
        ),
      );
    const [missed, closed] = [{ result: 'missed' }, { result: 'rejected' }];
    expect(after(closed, closed, missed, { ...missed, excused: true })).toBe(0.79);
    expect(after({ result: 'worked', revertedAt: 1 })).toBeGreaterThan(0.79);
    expect(after({ result: 'worked' }, missed)).toBe(0.79);
    expect(after(missed, { result: 'returned' })).toBeLessThan(0.75);
  });

  it('puts an action that missed last time behind another that fits', async () => {
    const world = await localWorld({ files: fixFiles([{ verb: 'restart' }]) });
    expect((await overload(world)).choice.action).toBe('fix');
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    calm(world);
    await world.pass('5m');
    await later(world, HOUR);
    expect((await overload(world)).choice).toMatchObject({
      action: 'scale-up',
      alternatives: ['fix'],
    });
  });
});

it('backtests a change of policy on past proposals, and says how those ended', async () => {
  const world = await localWorld();
  await win(world);
  const { repository, forge, clock } = world;
  const parent = await repository.fetch(repository.main);
  const file = 'policies/default.yaml';
  const text = shopFiles({
    policy: { tiers: { critical: { floor: 0.99 }, standard: { floor: 0.99 } } },
  })[file];
  const tree = await changeTree(repository, (await repository.readCommit(parent)).tree, {
    [file]: text,
  });
  const commit = await repository.writeCommit({
    tree,
    parents: [parent],
    message: 'Raise floors\n',
    author: { name: 'oncall', email: '' },
    at: clock.now(),
  });
  await repository.push('refs/heads/floors', undefined, commit);
  const { number } = await world.noticed(
    await forge.open({ branch: 'floors', title: 'Floors', body: '' }),
  );
  expect((await forge.comments(number))[0].body).toMatch(
    /scale-up for catalog-\w+ was live, on a merge, and would be refused by floor. It ended: fixed/,
  );
});

it('backtests a change of who may approve', async () => {
  const world = await localWorld();
  await overload(world);
  const approvedBy = (...users) =>
    rulesWith({ policy: { approvers: [{ services: ['catalog'], users }] } }).config;
  const past = await world.incidents();
  expect(backtestRules(past, approvedBy('ana'), approvedBy('bo'))[1]).toContain(
    'with 1 approval by ana, and would be live, with 1 approval by bo',
  );
  expect(backtestRules(past, approvedBy('ana', 'bo'), approvedBy('Bo', 'ana'))).toHaveLength(1);
});

describe('after an incident', () => {
  const HOSTILE = '<script>alert(1)</script><img src=x onerror=alert(1)>"\'';
  const tagsIn = (node) => [node.tagName ?? [], ...(node.childNodes ?? []).flatMap(tagsIn)].flat();

  it('there is a postmortem, a page and a draft runbook, in which outside text stays text', async () => {
    const world = await localWorld({ settings: { learning: {} } });
    await overload(world);
    const labels = { alertname: HOSTILE, namespace: 'shop', deployment: 'catalog' };
    const alert = await world.alert(labels, { annotations: { summary: HOSTILE } });
    await world.merge('catalog');
    await world.alert(labels, { ...alert, status: 'resolved' });
    await closed(world);
    const { id, path } = await world.incident('catalog');

    const postmortem = await world.app.records.latest.read(`${path}/postmortem.md`);
    expect(postmortem).toMatch(
      /Cause: overload in catalog[^]*## Timeline[^]*## Evidence[^]*approved by oncall[^]*\| Predicted \| Observed \|/,
    );
    expect(postmortem).not.toMatch(/^[^`]*<script/);
    const page = await showPage(await world.context(), id);
    expect(page).toContain('&#60;script&#62;alert(1)');
    const tags = tagsIn(parseHtml(page));
    expect([tags.includes('path'), tags.includes('script'), tags.includes('img')]).toEqual([
      true,
      false,
      false,
    ]);

    const [pull] = await world.forge.openPulls();
    await world.noticed(await world.forge.merge(pull));
    expect(await world.app.records.latest.read('runbooks/catalog-overload.md')).toContain(
      '+ replicas: 4',
    );
    await later(world);
    expect(
      (await win(world)).observations.find(({ tool }) => tool === 'runbooks').result.status,
    ).toBe('ok');
    expect(await titles(world)).toEqual([]);
  });

  it.each([
    ['lock-contention in payments', ['Draft a runbook for overload in catalog']],
    ['HighSaturation', []],
  ])('a runbook on the same alert, titled %s, leads to %j', async (title, drafts) => {
    const files = { 'runbooks/a.md': `# ${title}\n\n- HighSaturation\n` };
    const world = await localWorld({ settings: { learning: {} }, files });
    await win(world);
    expect(await titles(world)).toEqual(drafts);
  });

  it('the report counts what worked, and calls the rest unmeasured rather than zero', async () => {
    const world = await localWorld();
    const read = async () => report(await world.context(), { last: 30 * DAY });
    expect((await read()).text).toMatch(/alert to recovery +unmeasured/);
    await win(world);
    await later(world, HOUR);
    await win(world);
    const { data, text } = await read();
    expect(data).toMatchObject({
      incidents: { total: 2, open: 0 },
      times: { propose: { count: 2, median: 10_000 } },
      actions: [{ action: 'scale-up', proposed: 2, ran: 2, judged: 2, worked: 1, undone: 0 }],
      shadow: [],
    });
    expect(text).toContain('50% (1 of 2)');
  });

  it('a proposal below the floor is out of reach, and neither done nor ready for review', async () => {
    const world = await localWorld({
      policy: { live: {}, tiers: { critical: { floor: 0.99 }, standard: { floor: 0.99 } } },
      settings: { notifications: { routes: [{ name: 'team', type: 'webhook' }] } },
    });
    await overload(world);
    await world.pull('catalog');
    expect(world.notices[0].text).toMatch(/is proposed, but policy refuses it: .* below the floor/);
    expect((await report(await world.context(), { last: DAY })).data).toMatchObject({
      shadow: [],
      gaps: [{ service: 'catalog', why: expect.stringContaining('below the floor') }],
    });
  });

  it('of dry run, the report holds each proposal beside what people changed, and names what is out of reach', async () => {
    const world = await localWorld({ policy: { live: {} } });
    await overload(world);
    world.shop.cluster.edit(CATALOG, ({ spec }) => (spec.replicas = 5));
    await closed(world);
    const search = { ...CATALOG, name: 'search' };
    world.shop.cluster.edit(
      search,
      ({ metadata }) => (metadata.labels['kustomize.toolkit.fluxcd.io/name'] = 'apps'),
    );
    world.shop.setLoad('search', 2.4);
    await world.record('search', 'diagnosis');

    const { data } = await report(await world.context(), { last: 7 * DAY });
    expect(data.shadow).toMatchObject([
      {
        service: 'catalog',
        action: 'scale-up',
        recovered: true,
        changed: [expect.stringContaining('replicas went from 2 to 5')],
      },
    ]);
    expect(data.gaps).toEqual([
      { service: 'search', why: expect.stringContaining('does not say where its manifests are') },
    ]);
    expect(data.declines).toEqual([{ reason: 'cannot-apply', count: 1 }]);
  });
});
