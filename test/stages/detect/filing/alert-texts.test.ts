import fc from 'fast-check';
import { micromark } from 'micromark';
import { gfm, gfmHtml } from 'micromark-extension-gfm';
import { describe, expect, it } from 'vitest';
import { parseMapped } from '../../../../src/adapters/webhooks/mapped.ts';
import { show } from '../../../../src/commands/show.ts';
import { Mapping } from '../../../../src/core/config/alert-sources.ts';
import { alertSignal } from '../../../../src/core/detect/alerts.ts';
import { parseNotification } from '../../../../src/core/detect/notification.ts';
import { describeLinks } from '../../../../src/present/links.ts';
import { slackMessage } from '../../../../src/present/notice.ts';
import { markdown } from '../../../../src/present/style.ts';
import { localWorld, START } from '../../../support/world.ts';

const CART = { alertname: 'Slow', namespace: 'shop', deployment: 'cart' };
const [RUNBOOK, DASHBOARD] = ['https://wiki.example/cart#slow', 'https://grafana.example/d/x?a=1'];

describe("an alert's links", () => {
  it('reach the record, the pull request, show and the notices, without their secrets', async () => {
    const routes = [{ name: 'team', type: 'webhook' }];
    const sources = { changes: { enabled: false } };
    const world = await localWorld({ settings: { notifications: { routes }, sources } });
    world.shop.notifications = () => [];
    world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
    await world.pass('2m');
    await world.alert(CART, {
      annotations: { runbook_url: RUNBOOK, summary: 'https://not.a.link', wiki: 'javascript:x' },
      dashboardURL: DASHBOARD,
      generatorURL: 'https://admin:hunter2swordfish@prometheus.example/graph',
    });
    const story = (await show(await world.context(), 'cart')).text;
    const { body } = await world.pull('cart');
    const notice = await world.until(() => world.notices[0]);
    const links = { runbook: RUNBOOK, dashboard: DASHBOARD };
    expect(notice.links).toEqual({ ...links, source: 'https://prometheus.example/graph' });
    for (const text of [story, body, slackMessage(notice).text])
      for (const address of Object.values(notice.links)) expect(text).toContain(address);
    const { signals } = await world.incident('cart');
    expect(signals).toMatchObject([{ links }]);
    expect(JSON.stringify(signals)).not.toContain('hunter2');
  });

  it('are found however a team or a mapping names them', () => {
    const linksWith = (fields) => {
      const alert = { status: 'firing', labels: {}, startsAt: '2026-03-10T02:00:00Z', ...fields };
      return parseNotification('grafana', { alerts: [alert] }, START)[0].signal.links;
    };
    for (const name of ['runbook', 'runbookURL', 'playbook_url'])
      expect(linksWith({ annotations: { [name]: RUNBOOK } })).toEqual({ runbook: RUNBOOK });
    expect(linksWith({ labels: { grafana: DASHBOARD } })).toEqual({ dashboard: DASHBOARD });
    expect(linksWith({ panelURL: DASHBOARD, dashboardURL: 7 })).toEqual({ panel: DASHBOARD });
    const mapping = Mapping.parse({ name: 'name', runbook: 'help', link: { value: DASHBOARD } });
    expect(parseMapped('uptime', mapping, { name: 'Ping', help: RUNBOOK }, START)).toMatchObject([
      { signal: { links: { runbook: RUNBOOK, other: DASHBOARD } } },
    ]);
  });

  it('become one link that shows where it leads, and nothing else', () => {
    const pieces = [
      '>',
      '<img>',
      ' @all ',
      '\n# a',
      '](x)',
      '`',
      '&lt;',
      '[skip ci]',
      '\x1b',
      '\u202e',
      '/',
      '?',
      '#',
      '|',
      '盘',
    ];
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces)), (tail) => {
        const annotations = { runbook: `https://good.example@host.example/${tail.join('')}` };
        const signal = alertSignal('alertmanager', { labels: {}, annotations, startedAt: START });
        const text = describeLinks([signal], markdown);
        expect(micromark(text, { extensions: [gfm()], htmlExtensions: [gfmHtml()] })).toMatch(
          /^<ul>\n<li>Runbook from the alert: <a href="(https:\/\/host\.example\/[\w%/?#&;]*)">\1<\/a><\/li>\n<\/ul>$/,
        );
      }),
      { seed: 1 },
    );
  });
});

describe("an alert's name in any script", () => {
  it.each([
    ['磁盘已满', 'ci-pan-yi-man'],
    ['ДискЗаполнен', 'diskzapolnen'],
    ['Température', 'temperature'],
  ])('%s gives an id that starts %s, and finds its incident', async (alertname, stem) => {
    const world = await localWorld();
    await world.alert({ alertname });
    const [{ id }] = await world.incidents();
    expect(id).toMatch(new RegExp(`^${stem}-[0-9a-f]{6}$`));
    for (const name of [id, stem, alertname])
      expect((await show(await world.context(), name)).data.incident.id).toBe(id);
  });

  it('finds and joins an incident that is stored as unnamed, and knows it once it has closed', async () => {
    const [first, world] = [await localWorld(), await localWorld()];
    const labels = { alertname: '磁盘已满' };
    await first.alert(labels);
    const [{ path, opening }] = await first.incidents();
    expect(opening.key).toMatch(/^production\.unnamed\./);
    const stored = path.replace('ci-pan-yi-man', 'unnamed');
    await world.commit({
      [`${stored}/incident.yaml`]: await first.app.records.latest.read(`${path}/incident.yaml`),
      [`incidents/open/${opening.key}`]: `version: 1\nincident: ${stored}\n`,
    });
    const end = async () => {
      for (const more of [{}, { disk: 'b' }])
        await world.alert({ ...labels, ...more }, { status: 'resolved', startsAt });
    };
    const { startsAt } = await world.alert({ ...labels, disk: 'b' });
    for (const name of ['unnamed', '磁盘已满'])
      expect((await show(await world.context(), name)).data.incident.path).toBe(stored);

    await end();
    await world.pass('2m');
    await end();
    expect(await world.incidents()).toMatchObject([{ path: stored, resolution: {} }]);
    await expect(show(await world.context(), '磁盘已满')).rejects.toThrow('earlier one: unnamed-');
  });
});
