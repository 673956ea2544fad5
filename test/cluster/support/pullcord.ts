import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { onTestFailed, onTestFinished } from 'vitest';
import { spawnPullcord } from '../../support/command-line.ts';
import { eventually, setting } from './cluster.ts';

export const ALERT_TOKEN = 'the-alert-token-of-the-tests';

/** The environment that points `pullcord run` at a repository on the stand-in for GitHub. */
export function onGitHub(github, repo, state) {
  const { id, privateKey, webhookSecret } = github.app;
  return {
    PULLCORD_REPOSITORY: repo.url,
    PULLCORD_STATE: state,
    PULLCORD_APP_ID: String(id),
    PULLCORD_PRIVATE_KEY: privateKey,
    PULLCORD_WEBHOOK_SECRET: webhookSecret,
  };
}

/**
 * Starts `pullcord run` as its own process, on the test cluster, and ends it with the test. Give
 * either `cwd`, a folder that `init --local` made, or an `env` from `onGitHub`. After `stop` or
 * `kill`, `start` brings it back on the same port.
 */
export async function startPullcord(options = {}) {
  const { cwd, env = {}, args = [], under = [] } = options;
  const logs = [];
  let [port, child, closed] = [options.port ?? 0];

  async function end(signal) {
    child.kill(signal);
    const [code] = await closed;
    return code;
  }

  const running = {
    /** Every line that it has logged, over all its starts. */
    logs,
    errors: () => logs.filter(({ level }) => level === 'error'),
    get pid() {
      return child.pid;
    },
    get alertUrl() {
      return `http://127.0.0.1:${port}/alerts/alertmanager`;
    },
    get webhookUrl() {
      return `http://127.0.0.1:${port}/webhooks/github`;
    },

    /** `changes` are laid over the environment, as a new PULLCORD_STATE is for a new pod. */
    async start(changes = {}) {
      const access = { KUBECONFIG: setting('TEST_KUBECONFIG'), PULLCORD_ALERT_TOKEN: ALERT_TOKEN };
      const before = logs.length;
      const logged = (message) => logs.slice(before).find(({ msg }) => msg === message);
      child = spawnPullcord(['run', '--port', String(port), ...args], {
        cwd,
        under,
        env: { ...access, ...env, ...changes },
      });
      closed = once(child, 'close');
      createInterface(child.stdout).on('line', (line) => logs.push(JSON.parse(line)));
      createInterface(child.stderr).on('line', (msg) => logs.push({ level: 'error', msg }));
      await eventually(() => Boolean(logged('running')) || child.exitCode !== null);
      if (!logged('running')) throw new Error(`pullcord run exited with ${child.exitCode}.`);
      port = logged('listening').address.port;
    },
    /** Gives the exit code. */
    stop: () => end('SIGTERM'),
    kill: () => end('SIGKILL'),

    /** Sends one alert as Alertmanager would, and gives it back so that it can be resolved. */
    async alert(labels, fields = {}) {
      const alert = { status: 'firing', startsAt: new Date().toISOString(), labels, ...fields };
      const response = await fetch(running.alertUrl, {
        method: 'POST',
        headers: { authorization: `Bearer ${ALERT_TOKEN}` },
        body: JSON.stringify({ version: '4', alerts: [alert] }),
      });
      if (response.status !== 202) throw new Error(await response.text());
      return alert;
    },
  };
  onTestFailed(() => console.error(logs.map((line) => JSON.stringify(line)).join('\n')));
  onTestFinished(() => child && running.kill());
  await running.start();
  return running;
}
