import { z } from 'zod';
import { UNSET } from '../../src/core/api/v1/change.ts';
import { DAY, parseDuration, SECOND } from '../../src/core/base/time.ts';
import { serviceOf } from '../../src/core/config/services.ts';
import { toolNamed } from '../../src/core/evidence/list.ts';
import { observationOf } from '../../src/core/evidence/observe.ts';
import { gate } from '../../src/core/reason/gate.ts';
import { refOf } from './reasoning.ts';
import { START } from './world.ts';

// What the tools found about three services, written down directly. Times are how long ago.

export const CALLS = { web: ['api'], api: ['db'], db: [] };

export const ago = (text) => START - parseDuration(text);

/** `ConfigMap/flags` */
export function objectOf(text) {
  const [kind, name] = text.split('/');
  return { kind, namespace: ['Node', 'Namespace'].includes(kind) ? '' : 'shop', name };
}

/** Each field is `name: from -> to`, with `-` for no value. */
function fieldOf(text) {
  const [, field, ...values] = /^(.+?): (.*) -> (.*)$/.exec(text);
  const [from, to] = values.map((value) => (value === '-' ? UNSET : value));
  return { field, from, to };
}

const change =
  (action) =>
  (object, when, ...details) =>
  (seen) => {
    const target = objectOf(object);
    const isOwn = target.kind === 'Deployment';
    const fields = details.filter((each) => typeof each === 'string').map(fieldOf);
    const ofPods = isOwn && fields.every(({ field }) => !field.startsWith('spec.'));
    const { atStart, keys, ...more } = Object.assign(
      {},
      ...details.filter((each) => each.length === undefined),
    );
    seen.changes.changes.push({
      id: `${object}@${when}`,
      ...{ target, action, fields, at: ago(when) },
      tie: isOwn ? undefined : { how: 'bears on it', atStart, keys },
      template: ofPods ? { before: `before ${when}`, after: `after ${when}` } : undefined,
      restart: (isOwn && fields.length === 0) || undefined,
      ...more,
    });
    seen.changes.changes.sort((a, b) => b.at - a.at);
  };
export const [edited, created, deleted] = ['edited', 'created', 'deleted'].map(change);

export const started = (when) => (seen) =>
  Object.assign(seen.workload, { firstStart: ago(when), lastStart: ago(when) });

/** A change to its pod template, and the pods that came of it. With no fields, it is a restart. */
export const rolled =
  (when, ...details) =>
  (seen, name) => {
    edited(`Deployment/${name}`, when, ...details)(seen);
    started(when)(seen);
  };
export const released = (when, ...details) =>
  rolled(when, `containers[app].image: app:1 -> app:${when}`, ...details);

function pattern(sample, from, until, more) {
  const [firstAt, lastAt] = [ago(from), ago(until)];
  const count = Math.max(2, (lastAt - firstAt) / SECOND);
  return { pattern: sample, sample, count, firstAt, lastAt, age: 'unknown', ...more };
}
export const logs = (sample, from, more) => (seen) =>
  seen.logs.patterns.push(pattern(sample, from, '0s', { trouble: true, age: 'new', ...more }));
export const lastWords = (sample) =>
  logs(sample, '5s', { crashed: true, count: 1, age: 'unknown' });
export const served = (from, until) => (seen) =>
  seen.logs.patterns.push(pattern('GET /quote 200', from, until, { trouble: false }));
export const lastWritten = (name, when) => (seen) =>
  (seen.config = [{ name, at: ago(when), keys: ['app.json'] }]);
export const gone = (seen) => delete seen.workload;
export const busier = (seen) =>
  (seen.logs.pace = { before: { perSecond: 4 }, now: { perSecond: 10, rejected: 4 } });
export const silent = (when) => (seen) => (seen.logs.pace = { silentSince: ago(when) });

export const replicas =
  (wanted, ready, rolledOut = true) =>
  (seen) =>
    (seen.workload.replicas = { wanted, ready, rolledOut });

/** Its one pod, created `when`, has this problem. */
export const pod = (problem, when, more) => (seen, name) => {
  seen.workload.problems.push({ problem, pods: 1, example: `${name}-0`, ...more });
  seen.workload.oldestTroubledPod = ago(when);
  replicas(1, 0)(seen);
  started(when)(seen);
};
export const event = (reason, message) => (seen) =>
  seen.events.push({ reason, message, count: 3, at: ago('5s') });
export const refused = (message) => (seen) => {
  event('FailedCreate', `Error creating: pods "api-0" is forbidden: ${message}`)(seen);
  replicas(1, 0, false)(seen);
};
export const broken = (from, field, to, key) => (seen) =>
  seen.references.broken.push({
    ...{ from: objectOf(from), field, to: to && objectOf(to), key },
    says: `${field} of ${from} leads to no ${to ?? 'pod'}`,
  });
export const blindTo = (object) => (seen) =>
  (seen.changes.unseen = [{ target: objectOf(object), tie: { how: 'is read', atStart: true } }]);
export const before =
  (when, ...problems) =>
  (seen) =>
    seen.baselines.push({
      at: ago(when),
      pods: { total: 1, ready: problems[0] ? 0 : 1, problems },
    });

function wellAndUnchanged() {
  const [since, state] = [START - DAY * 9, { uid: '1', template: 't', restartedAt: null }];
  return {
    workload: {
      ...{ ...state, problems: [], troubledNodes: [], containers: ['app'] },
      ...{
        replicas: { wanted: 1, ready: 1, rolledOut: true },
        firstStart: since,
        lastStart: since,
      },
    },
    changes: { since, blind: [], changes: [] },
    references: { broken: [], calls: [], unread: [] },
    logs: { lines: 0, patterns: [] },
    events: [],
    baselines: [],
    alerts: [],
  };
}

/** `facts` is a list for `api`, or lists by service, with perhaps the `alert` as `service name when`. */
export function rank(facts, config) {
  const { alert = 'api HighErrorRate 20s', ...byService } = Array.isArray(facts)
    ? { api: facts }
    : facts;
  const [alerted, name, when] = alert.split(' ');
  const signal = { name, summary: name, confidence: 0.9, startedAt: ago(when) };
  const names = [...new Set([alerted, ...Object.keys(CALLS)])];
  const observations = names.flatMap((service) => {
    const seen = wellAndUnchanged();
    if (service === alerted) seen.alerts.push(signal);
    for (const fact of byService[service] ?? []) fact(seen, service);
    return Object.entries(seen).map(([tool, found]) => {
      const data = z.encode(toolNamed(tool).result, found);
      const result = data.length === 0 ? { status: 'empty' } : { status: 'ok', data };
      return observationOf(tool, refOf(service), { at: START, result });
    });
  });
  const suspects = names.map((service) => serviceOf(config, refOf(service)));
  return gate({ config, environment: 'production', signals: [signal], suspects, observations });
}
