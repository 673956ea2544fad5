import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { git, pullcord, scratch, spawnPullcord } from '../support/command-line.ts';

const STEPS_ON_SIGNAL = `const { now } = Date;
process.on('SIGUSR2', () => (Date.now = () => now() + 3600_000));`;

const KUBECONFIG = {
  'current-context': 'none',
  contexts: [{ name: 'none', context: { cluster: 'none', user: 'none' } }],
  users: [{ name: 'none', user: {} }],
  clusters: [{ name: 'none', cluster: { server: 'https://127.0.0.1:PORT' } }],
};

it('outlasts a step of the clock while its config is broken', { timeout: 90_000 }, async () => {
  const home = scratch();
  const [cwd, preload, kubeconfig] = ['ops', 'step.cjs', 'kube'].map((name) => join(home, name));
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  writeFileSync(preload, STEPS_ON_SIGNAL);
  writeFileSync(kubeconfig, JSON.stringify(KUBECONFIG).replace('PORT', server.address().port));
  await pullcord(['init', '--local', cwd]);

  const env = { KUBECONFIG: kubeconfig, NODE_OPTIONS: `--require ${preload}` };
  const child = spawnPullcord(['run', '--port', '0'], { cwd, env });
  onTestFinished(() => void child.kill('SIGKILL'));
  let log = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (log += data));
  const logged = (pattern) => vi.waitFor(() => expect(log).toMatch(pattern), 30_000);

  await logged(/"running"/);
  writeFileSync(join(cwd, 'pullcord.yaml'), 'environments: [');
  await git(cwd, 'commit', '-am', 'A slip');
  await git(cwd, 'push');
  await logged(/config is not valid/);
  child.kill('SIGUSR2');
  await logged(/has stepped[^]*"running"/);
});
