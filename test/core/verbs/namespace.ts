import { digest } from '../../../src/core/base/json.ts';
import { MINUTE, toInstant } from '../../../src/core/base/time.ts';
import { withReach } from '../../../src/core/config/reach.ts';
import { serviceOf, servicesSelecting } from '../../../src/core/config/services.ts';
import { toolsOver } from '../../../src/core/evidence/observe.ts';
import { authoredOf } from '../../../src/core/journal/authored.ts';
import { editsBetween } from '../../../src/core/journal/swaps.ts';
import { impactCall, predict } from '../../../src/core/predict/predict.ts';
import { stepsOutOfBounds } from '../../../src/core/verbs/bounds.ts';
import { draftSteps } from '../../../src/core/verbs/draft.ts';
import { describeStep } from '../../../src/core/verbs/steps.ts';
import { withNeeds } from '../../../src/stages/reason/investigate.ts';
import { rulesWith } from '../../support/cases.ts';
import { START } from '../../support/world.ts';

// A namespace of any kinds with no controllers, whose every change is journalled.

export const RULES = rulesWith({ policy: { live: { production: 'all' } } }).config;

const KINDS = [
  ...['Deployment', 'StatefulSet', 'CronJob', 'ConfigMap', 'Service', 'Ingress'],
  ...['HorizontalPodAutoscaler', 'ResourceQuota', 'LimitRange', 'ServiceAccount'],
];

export const object = (kind, name, rest = {}) => ({
  kind,
  ...rest,
  metadata: { name, namespace: kind === 'Namespace' ? '' : 'shop', ...rest.metadata },
});

export function workload(name, container = {}, pod = {}, kind = 'Deployment') {
  const labels = { app: name };
  const spec = { containers: [{ name: 'app', image: `${name}:1`, ...container }], ...pod };
  return object(kind, name, {
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec },
    },
  });
}

export const fromKey = (name, key = name) => ({
  env: [{ name, valueFrom: { configMapKeyRef: { name: 'settings', key } } }],
});
export const MOUNTED = [
  { volumeMounts: [{ name: 'files', mountPath: '/etc/files' }] },
  { volumes: [{ name: 'files', configMap: { name: 'settings' } }] },
];

export class Namespace {
  now = START;
  objects = [];
  entries = [];
  /** What the journal last saw. */
  seen = new Map();
  manifests = new Map();

  /** Each workload has one ready pod, from long before. */
  constructor(...objects) {
    for (const each of objects) this.put(each);
    for (const { metadata, spec } of objects) if (spec?.template) this.startPod(metadata.name);
    this.entries = [];
    this.now += 120 * MINUTE;
  }

  find = (kind, name) =>
    this.objects.find((each) => each.kind === kind && each.metadata.name === name);

  #replace(kind, name, next) {
    const was = this.find(kind, name);
    this.objects = [...this.objects.filter((each) => each !== was), ...(next ? [next] : [])];
    if (['Pod', 'ReplicaSet', 'ControllerRevision'].includes(kind)) return undefined;
    const [key, is] = [`${kind}/${name}`, next ? authoredOf(kind, next) : null];
    const { namespace, uid } = (next ?? was).metadata;
    const edits = editsBetween(this.seen.get(key) ?? null, is);
    const id = `entry-${this.entries.length}`;
    const entry = { id, target: { kind, namespace, name, uid }, at: this.now, edits };
    this.seen.set(key, is);
    this.entries.push(entry);
    this.now += 2000;
    return entry;
  }

  put(given) {
    const next = JSON.parse(JSON.stringify(given));
    next.metadata.uid ??= digest([next.kind, next.metadata.name, this.now]);
    next.metadata.creationTimestamp ??= toInstant(this.now);
    return this.#replace(next.kind, next.metadata.name, next);
  }

  edit(kind, name, mutate) {
    const next = structuredClone(this.find(kind, name));
    mutate(next);
    return this.put(next);
  }

  remove = (kind, name) => this.#replace(kind, name, undefined);

  /** Replaces the workload's pod. */
  startPod(name, { ready = true } = {}) {
    const { kind, metadata, spec } = this.#workload(name);
    const ownerReferences = [{ kind, name, uid: metadata.uid, controller: true }];
    const status = {
      phase: ready ? 'Running' : 'Pending',
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
    };
    const own = { ownerReferences, labels: spec.template.metadata.labels };
    this.put(object('Pod', `${name}-0`, { metadata: own, spec: spec.template.spec, status }));
  }

  /** Keeps the workload's present template as a revision. */
  keepRevision(name, revision) {
    const { kind, metadata, spec } = this.#workload(name);
    const own = {
      labels: spec.template.metadata.labels,
      annotations: { 'deployment.kubernetes.io/revision': String(revision) },
      ownerReferences: [{ kind, name, uid: metadata.uid, controller: true }],
    };
    const [keptAs, rest] =
      kind === 'Deployment'
        ? ['ReplicaSet', { spec }]
        : ['ControllerRevision', { revision, data: { spec } }];
    this.put(object(keptAs, `${name}-${revision}`, { metadata: own, ...rest }));
  }

  #workload(name) {
    return this.find('Deployment', name) ?? this.find('StatefulSet', name);
  }

  tools(config, since = this.now) {
    const copied = (value) => Promise.resolve(structuredClone(value));
    const readers = {
      cluster: {
        get: ({ kind, name }) => copied(this.find(kind, name)),
        list: (kind) => copied(this.objects.filter((each) => each.kind === kind)),
      },
      journal: {
        entries: () => copied(this.entries),
        objects: () => copied([...this.seen.values()].filter(Boolean)),
        coverage: () => copied({ since: START, blind: [] }),
        hash: (text) => digest(['key', text]),
      },
      config: {
        redact: config.settings.redact,
        serviceName: (ref) => serviceOf(config, ref).name,
        componentsSelecting: (ref, found) => servicesSelecting(config, ref, found),
      },
      manifests: { files: () => copied(this.manifests) },
      records: { runsOf: () => copied([]) },
    };
    return toolsOver(readers, { now: () => this.now }, since);
  }

  /** What an action drafts for the workload `web`, when `entry` is blamed. */
  async draft(entry, { config = RULES, since, step, ...fields } = {}) {
    const action = {
      ...{ name: 'fix', tiers: ['standard'], blast: 'medium', parameters: {}, success: {} },
      steps: [step ?? { verb: 'restore', kinds: KINDS }],
      ...fields,
    };
    const kind = this.find('StatefulSet', 'web') ? 'StatefulSet' : 'Deployment';
    const service = { name: 'web', workload: { kind, namespace: 'shop', name: 'web' } };
    const cause = entry && { target: entry.target, change: entry.id };
    const asked = { action, service, cause, parameters: {}, environment: 'production' };
    const [request, tools] = [withReach(asked, config), this.tools(config, since)];
    // Every diagnosis reads the changes, even one that blames none.
    const given = entry ? [] : [await tools.call('changes', service.workload)];
    // As when an open proposal is checked again, drafting must ask for all that it reads.
    const [{ steps, cannot, sourceFailed }, observations] = await withNeeds(tools, given, (seen) =>
      draftSteps(request, config, seen),
    );
    if (!steps) return { cannot, sourceFailed, observations };
    const state = { tool: 'workload', args: service.workload };
    for (const { tool, args } of [state, impactCall(service, steps)])
      observations.push(await tools.call(tool, args));
    const prediction = predict({ action, service, steps }, config, observations);
    const flaws = (other = steps, changed = {}, rules = config) => {
      const drafted = withReach({ ...asked, action: { ...action, ...changed } }, rules);
      return stepsOutOfBounds(
        drafted.action,
        { ...drafted, steps: other, prediction },
        rules,
        observations,
      );
    };
    return { steps, said: steps.map(describeStep), prediction, observations, flaws };
  }
}
