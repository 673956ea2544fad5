import { parseDuration } from '../../src/core/base/time.ts';
import { loadConfig } from '../../src/core/config/load.ts';
import { serviceLister } from '../../src/stages/detect/learned/services.ts';
import { shopFiles, START } from './world.ts';

export function configWith(sources) {
  const environments = { production: { namespaces: ['shop'] } };
  return loadConfig(new Map(Object.entries(shopFiles({ settings: { environments, sources } }))));
}

/**
 * Runs the sources of one kind on a clock of its own, with `firing` in place of incidents. The
 * catalog is the demo shop's, and `workloads` names the Deployments beside it.
 */
export function sourceRig(kind, sources, { workloads = [], now = START, ...ports } = {}) {
  const loaded = configWith(sources);
  if (!loaded.ok) throw new Error(JSON.stringify(loaded.problems));
  const clock = { now: () => rig.now };
  async function list(listed) {
    if (!rig.workloads) throw new Error('The cluster is down.');
    const names = listed === 'Deployment' ? rig.workloads : [];
    return names.map((name) => ({ metadata: { namespace: 'shop', name } }));
  }
  const opening = { environment: 'production' };
  const incidents = () => [{ opening, signals: [...rig.firing, ...rig.alerts] }];
  const plans = kind({
    ...{ environment: 'production', clock, listServices: serviceLister({ list }, clock) },
    store: { latest: { openIncidents: async () => incidents() } },
    ...ports,
  })(loaded.config, loaded.config.settings.environments.production);

  const running = new Map();
  const rig = {
    ...{ now, workloads, signals: [], firing: [], alerts: [], looks: {}, saved: {}, saves: 0 },
    restart: () => running.clear(),
    /** Gives the signals that began or ended meanwhile. */
    async pass(duration) {
      const [until, before] = [rig.now + parseDuration(duration), rig.signals.length];
      for (;;) {
        const due = (plan) => (running.has(plan) ? rig.looks[plan.name].next : rig.now);
        const plan = plans.reduce((first, other) => (due(other) < due(first) ? other : first));
        if (due(plan) > until) break;
        rig.now = Math.max(rig.now, due(plan));
        await look(plan);
      }
      rig.now = until;
      return rig.signals.slice(before);
    },
  };

  async function look(plan) {
    const { name } = plan;
    if (!running.has(plan)) running.set(plan, plan.start(JSON.parse(rig.saved[name] ?? 'null')));
    const found = await running.get(plan).look(rig.firing.filter(({ source }) => source === name));
    rig.looks[name] = found;
    if (found.save !== undefined)
      [rig.saved[name], rig.saves] = [JSON.stringify(found.save), rig.saves + 1];
    for (const signal of found.signals) {
      rig.signals.push(signal);
      rig.firing = rig.firing.filter(({ fingerprint }) => fingerprint !== signal.fingerprint);
      if (signal.endedAt === undefined) rig.firing.push(signal);
    }
  }
  return rig;
}

/** The times that Thanos's query frontend evaluates, having moved both ends back to a whole step. */
export function stepsOf({ from, to, step }) {
  const [first, last] = [Math.floor(from / step), Math.floor(to / step)];
  return Array.from({ length: last - first + 1 }, (_, n) => (first + n) * step);
}

/** Answers joined queries whose parts hold `{app="NAME"}[WINDOW]`, from `valueOf(name, time, window)`. */
export function madeUpTelemetry(valueOf) {
  const telemetry = {
    ...{ requests: [], partial: undefined, down: false },
    async range(query, { from, to, step }) {
      if (telemetry.down) throw new Error('Prometheus is down.');
      telemetry.requests.push({ from, to, step });
      const times = stepsOf({ from, to, step });
      return query
        .split('label_replace(')
        .slice(1)
        .flatMap((part, index) => {
          const [, name, window] = /app="(.*?)"\}\[(\w+)\]/.exec(part);
          const length = parseDuration(window);
          const samples = times
            .map((at) => ({ at, value: valueOf(name, at, length) }))
            .filter(({ value }) => Number.isFinite(value));
          const labels = { pullcord_part: String(index) };
          return samples.length > 0 ? [{ labels, samples, partial: telemetry.partial }] : [];
        });
    },
  };
  return telemetry;
}
