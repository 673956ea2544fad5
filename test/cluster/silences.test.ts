import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished } from 'vitest';
import { connectAlertmanager } from '../../src/adapters/alertmanager/api.ts';
import { SimulatedAlertmanager } from '../../src/adapters/simulated/alertmanager.ts';
import { systemClock } from '../../src/adapters/system/clock.ts';
import { describeMatcher, matcherOf, parseMatchers } from '../../src/core/base/matchers.ts';
import { HOUR } from '../../src/core/base/time.ts';
import { eventually, program } from './support/cluster.ts';

const told = (body) => body.alerts.map(({ labels, status }) => `${labels.alertname} ${status}`);

async function listening(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { server, address: `127.0.0.1:${server.address().port}` };
}

async function real() {
  const heard = [];
  const hook = await listening(async (request, response) => {
    heard.push(...told(await json(request)));
    response.end();
  });
  const { server, address } = await listening();
  await once(server.close(), 'close');
  const folder = mkdtempSync(join(tmpdir(), 'pullcord-silences-'));
  const route = {
    receiver: 'pullcord',
    group_by: ['alertname'],
    group_wait: '0s',
    group_interval: '1s',
  };
  const receivers = [{ name: 'pullcord', webhook_configs: [{ url: `http://${hook.address}` }] }];
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ route, receivers }));
  const flags = [`--config.file=${join(folder, 'config.json')}`, `--storage.path=${folder}`];
  const listen = [`--web.listen-address=${address}`, '--cluster.listen-address='];
  const child = spawn(program('prometheus-alertmanager'), [...flags, ...listen], {
    stdio: 'ignore',
  });
  onTestFinished(() => {
    child.kill('SIGKILL');
    hook.server.close().closeAllConnections();
    rmSync(folder, { recursive: true });
  });
  const { read } = connectAlertmanager(`http://${address}`);
  await eventually(read);

  async function send(method, path, body) {
    const headers = { 'content-type': 'application/json' };
    const url = `http://${address}/api/v2/${path}`;
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
    expect(response.status).toBe(200);
    return response;
  }
  let before = [];
  return {
    heard,
    read,
    async fire(alerts) {
      const ended = before.filter((labels) => !alerts.includes(labels));
      before = alerts;
      await send('POST', 'alerts', [
        ...alerts.map((labels) => ({ labels })),
        ...ended.map((labels) => ({ labels, endsAt: new Date() })),
      ]);
      await sleep(2500);
    },
    async silence(text) {
      const matchers = parseMatchers(text).map(({ label, operator, value }) => ({
        ...{ name: label, value },
        ...{ isRegex: operator.endsWith('~'), isEqual: operator.startsWith('=') },
      }));
      const span = { startsAt: new Date(), endsAt: new Date(Date.now() + HOUR) };
      const silence = { matchers, ...span, createdBy: 'oncall', comment: 'known' };
      const { silenceID } = await (await send('POST', 'silences', silence)).json();
      return () => send('DELETE', `silence/${silenceID}`);
    },
  };
}

function simulated() {
  const [alertmanager, heard] = [new SimulatedAlertmanager(systemClock), []];
  return {
    heard,
    read: () => alertmanager.read(),
    fire: (alerts) =>
      heard.push(...alertmanager.notify(alerts.map((labels) => ({ labels }))).flatMap(told)),
    silence: (text) => alertmanager.silence(text, Date.now() + HOUR),
  };
}

const A = { alertname: 'A', service: 'ads', team: 'web' };
const B = { alertname: 'B', service: 'ads-db' };
const C = { alertname: 'C', service: 'cart', team: 'two\nlines' };

describe.each([
  ['the real Alertmanager', real],
  ['the simulated one', simulated],
])('%s', (_, start) => {
  it('silences the very alerts that Pullcord takes its matchers to mean', async () => {
    const alertmanager = await start();
    await alertmanager.fire([A, B, C]);
    for (const [text, expected] of [
      ['service="ads"', 'A'],
      ['service=~"ads"', 'A'],
      ['service=~"ads|art"', 'A'],
      ['service=~"(?i)ADS.*"', 'AB'],
      ['service=~".+", team!="web"', 'BC'],
      ['service=~".+", team=""', 'B'],
      ['service=~".+", team!~".+"', 'BC'],
    ]) {
      const expire = await alertmanager.silence(text);
      const { alerts, silences } = await alertmanager.read();
      expect(silences).toMatchObject([{ by: 'oncall', comment: 'known' }]);
      const [{ matchers }] = silences;
      expect(matchers.map(describeMatcher).sort()).toEqual(text.split(', ').sort());
      const names = (test) =>
        alerts
          .flatMap(({ signal }) => (test(signal) ? signal.name : []))
          .sort()
          .join('');
      expect([
        names(({ silenced }) => silenced),
        names(({ labels }) => matcherOf(matchers)(labels)),
      ]).toEqual([expected, expected]);
      await expire();
    }
  });

  it("tells the webhook of neither a silenced alert's start nor its end, until the silence is over", async () => {
    const alertmanager = await start();
    await alertmanager.fire([A, B]);
    const expire = await alertmanager.silence('service=~".+"');
    await alertmanager.fire([B, C]);
    expect(alertmanager.heard.sort()).toEqual(['A firing', 'B firing']);
    await expire();
    await alertmanager.fire([B, C]);
    expect(alertmanager.heard.slice(2)).toEqual(['C firing']);
  });
});
