import { once } from 'node:events';
import { readdirSync, readFileSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { git, listingModules, scratch } from '../support/command-line.ts';
import { startGitHub } from '../support/github/index.ts';
import { shopFiles } from '../support/world.ts';
import { tool } from './support/chart.ts';
import { eventually } from './support/cluster.ts';
import { ALERT_TOKEN, onGitHub, startPullcord } from './support/pullcord.ts';

const headers = { authorization: `Bearer ${ALERT_TOKEN}` };
const STARTED = new Date().toISOString();
const body = (alertname, size = 0) =>
  JSON.stringify({
    alerts: [
      {
        ...{ status: 'firing', startsAt: STARTED, labels: { alertname } },
        annotations: { summary: 'slow '.repeat(size / 5) },
      },
    ],
  });

it('loses nothing that it acknowledged to a full disk, a damaged clone or SIGTERM (promise 12)', async () => {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const repo = await github.createRepository('acme/ops', {
    collaborators: { oncall: 'write' },
    files: shopFiles({ settings: { sources: { kubernetes: { enabled: false } } } }),
  });
  const [state, notes] = [scratch(), scratch()];
  const mount = 'mount -t tmpfs -o size=2m tiny "$PULLCORD_STATE" && exec "$@"';
  const pullcord = await startPullcord({
    env: { ...onGitHub(github, repo, state), ...listingModules(notes) },
    args: ['--only', 'detect'],
    under: ['unshare', '--map-root-user', '--mount', 'sh', '-c', mount, 'sh'],
  });
  const loaded = readFileSync(join(notes, 'loaded'), 'utf8');
  expect(loaded.match(/adapters\/(metrics|tracing)\//g)).toEqual(['adapters/metrics/']);
  const disk = `/proc/${pullcord.pid}/root${state}`;
  const get = (path) => fetch(new URL(path, pullcord.alertUrl), { headers });
  const post = (text) => fetch(pullcord.alertUrl, { method: 'POST', headers, body: text });
  const filed = async () => (await git(repo.dir, 'log', '--format=%B')).match(/Alert\w+/g) ?? [];

  // The write itself runs out of room, part of the way through.
  const tooBig = await post(body('AlertTooBig', 3_000_000));
  expect([tooBig.status, await tooBig.text()]).toEqual([503, expect.stringContaining('no space')]);
  expect(readdirSync(join(disk, 'spool'))).toEqual([]);

  github.outage = true;
  expect((await post(body('AlertKept'))).status).toBe(202);
  expect((await get('/readyz')).status).toBe(200);
  const { bavail, bsize } = statfsSync(disk);
  writeFileSync(join(disk, 'filler'), Buffer.alloc(bavail * bsize - 400_000));
  const refused = await post(body('AlertRefused'));
  expect([refused.status, await refused.text()]).toEqual([503, expect.stringContaining('is full')]);
  expect([(await get('/healthz')).status, (await get('/readyz')).status]).toEqual([200, 503]);
  const metrics = await (await get('/metrics')).text();
  expect(metrics).toMatch(/_ready 0$[^]*_spool_alerts 1$[^]*_refused_total{code="503"} 2$/m);
  writeFileSync(join(notes, 'metrics'), metrics);
  const lint = `grep -E '^(# \\w+ )?pullcord_' "$0" | promtool check metrics`;
  await tool('sh', '-c', lint, join(notes, 'metrics'));

  // There is still room to file what was taken.
  github.outage = false;
  await eventually(async () => (await filed()).includes('AlertKept'));
  rmSync(join(disk, 'filler'));
  expect((await get('/readyz')).status).toBe(200);

  rmSync(join(disk, 'only/detect/clone.git'), { recursive: true });
  await repo.commit('oncall', 'main', { 'README.md': 'A commit to fetch' });
  expect((await post(body('AlertAfterDamage'))).status).toBe(202);
  await eventually(async () => (await filed()).includes('AlertAfterDamage'));
  expect(pullcord.logs.filter(({ msg }) => msg.includes('damaged clone'))).toHaveLength(1);

  // Its headers are in before the signal, and its body comes after.
  const late = request(pullcord.alertUrl, {
    method: 'POST',
    headers: { ...headers, expect: '100-continue' },
  });
  await once(late, 'continue');
  const exited = pullcord.stop();
  await eventually(() => pullcord.logs.some(({ msg }) => msg === 'draining'));
  await expect(post(body('AlertTooLate'))).rejects.toThrow();
  const [response] = await once(late.end(body('AlertInFlight')), 'response');
  expect(response.resume().statusCode).toBe(202);
  expect(await exited).toBe(0);
  expect(pullcord.logs.at(-1)).toMatchObject({ msg: 'stopped', alertsOnDisk: 0 });
  expect(new Set(await filed())).toEqual(
    new Set(['AlertKept', 'AlertAfterDamage', 'AlertInFlight']),
  );
  await git(repo.dir, 'fsck', '--strict');
});
