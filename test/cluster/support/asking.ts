import { expect } from 'vitest';
import { stringify } from 'yaml';
import { connectCluster } from '../../../src/adapters/kubernetes/cluster.ts';
import { localForge } from '../../../src/adapters/local/forge.ts';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { memorySpool } from '../../../src/adapters/memory/spool.ts';
import { systemClock as clock } from '../../../src/adapters/system/clock.ts';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { Budget, UNLIMITED } from '../../../src/core/base/budget.ts';
import { parseNotification } from '../../../src/core/detect/notification.ts';
import { startApp } from '../../../src/entry/app.ts';
import { terminal } from '../../../src/present/style.ts';
import { findOpenIncident } from '../../../src/store/find.ts';
import { Records } from '../../../src/store/records.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles, OPERATOR } from '../../support/world.ts';
import { eventually, setting } from './cluster.ts';

const OFTEN = { interval: 100, timeout: 90_000 };
const ignore = () => undefined;

/** Stalled work is looked at again after a minute. A step decides by the time and not by its waking, so sooner does no harm. */
const restless = {
  ...clock,
  at: (time, wake) => clock.at(Math.min(time, clock.now() + 3000), wake),
};

export function policyFile(live) {
  const many = { changes: 99, per: '1h' };
  return {
    'policies/default.yaml': stringify({
      live: live ? { production: 'all' } : {},
      tiers: { standard: { floor: 0 }, critical: { floor: 0 } },
      singleOperator: true,
      limits: { perService: many, overall: many },
    }),
  };
}

/** Rules under which only what a person asks for is proposed. `actions` holds steps, by name. */
export function askedFiles(namespace, actions, { live = true, manifests, success } = {}) {
  const action = ([name, steps]) => ({
    ...{ name, steps, description: 'Under test.', blast: 'low' },
    ...{ failureClasses: ['asked-for'], tiers: ['standard'] },
    success: { workload: 'healthy', window: '90s', sustain: '1s', ...success },
  });
  return {
    ...policyFile(live),
    'policies/kill-switch.yaml': 'engaged: false\n',
    'pullcord.yaml': stringify({
      environments: { production: { namespaces: [namespace], controlNamespace: namespace } },
      defaultTier: 'standard',
      detection: { groupWait: '1h' },
    }),
    'catalogs/asked.yaml': stringify({
      failureClasses: [
        { name: 'asked-for', description: 'Never seen.', requires: [{ alert: ['Never'] }] },
      ],
      actions: Object.entries(actions).map(action),
      manifests,
    }),
  };
}

/** This terminal cannot reach the cluster, so a request that cannot be drafted is recorded and declined. */
const sourcesOf = () => Promise.reject(new Error('There is no kubeconfig.'));

/** A person at a terminal, on the local forge. `send` delivers an alert, and `changed` stands for a webhook. */
export async function operatorOf(repository, send, changed = ignore) {
  const forge = localForge(repository, clock, OPERATOR);
  const records = await Records.open(repository, clock, new Budget(UNLIMITED));
  const context = { records, forge, clock, operator: OPERATOR, style: terminal(false), sourcesOf };
  const soon = (find) => eventually(async () => (await find()) ?? false, OFTEN);
  async function commit(files) {
    // Pullcord may push at the same moment.
    await eventually(async () => {
      const oid = await commitFiles(repository, files, clock.now());
      return (await repository.fetch(repository.main)) === oid;
    }, OFTEN);
    changed();
  }

  /** Raises an alert on a workload, and gives the way to ask for actions on it. */
  async function alertOn({ kind, metadata: { namespace, name } }) {
    const labels = { alertname: 'Trouble', namespace, [kind.toLowerCase()]: name };
    const startsAt = new Date().toISOString();
    await send({ status: 'firing', labels, startsAt });
    const { path } = await soon(async () => findOpenIncident(await records.sync(), name));
    const attempts = async () => (await (await records.sync()).incident(path)).attempts;

    async function ask(action) {
      const earlier = (await attempts()).length;
      await sendCommand(context, undefined, 'propose', name, [action]).then(changed);
      const asked = await soon(async () =>
        (await attempts()).slice(earlier).find(({ diagnosis }) => diagnosis?.request),
      );
      const now = async () => (await attempts())[asked.number - 1];
      const record = (kind) => soon(async () => (await now())[kind]);
      return {
        declined: asked.diagnosis.declined?.reason,
        now,
        record,
        async merge() {
          expect(asked.diagnosis.declined).toBeUndefined();
          const branch = asked.path.replace('incidents/', 'pullcord/');
          expect(await forge.merge(await soon(() => forge.pullFrom(branch)))).toBe('merged');
          changed();
        },
        async revert() {
          await commit({ [`${asked.path}/proposal.yaml`]: null });
        },
      };
    }
    const clear = () =>
      send({ status: 'resolved', labels, startsAt, endsAt: new Date().toISOString() });
    return { ask, clear };
  }
  return { alertOn, commit };
}

/** The production stages in this process, on the real cluster. It takes the test's context, so tests can run at once. */
export async function runStages({ onTestFinished, onTestFailed }, files, options = {}) {
  const { kubeconfig = setting('TEST_KUBECONFIG'), manifests } = options;
  const [repository, spool, logs] = [memoryRepository(), memorySpool(), []];
  await commitFiles(repository, files, clock.now());
  const keep = (fields, message) => logs.push(JSON.stringify({ message, ...fields }));
  const app = await startApp({
    ...{ environment: 'production', pushes: UNLIMITED, pollInterval: 1000 },
    ...{ repository, spool, clock: restless, manifests, state: stateInMemory() },
    forge: localForge(repository, clock),
    cluster: connectCluster({ kubeconfig }),
    telemetry: { range: () => Promise.reject(new Error('These tests have no Prometheus.')) },
    notifier: { send: async () => undefined },
    log: { info: keep, warn: keep, error: keep },
  });
  onTestFinished(() => app.stop());
  onTestFailed(() => console.error(logs.join('\n')));
  async function send(alert) {
    await spool.append(parseNotification('alertmanager', { alerts: [alert] }, clock.now()));
    app.alertsArrived();
  }
  return { app, ...(await operatorOf(repository, send, app.forgeChanged)) };
}
