import { createHash } from 'node:crypto';
import { ApiServer } from '../../src/adapters/kubernetes/api-server.ts';
import { listingOf } from '../../src/adapters/kubernetes/cluster.ts';
import { failure } from '../../src/adapters/kubernetes/status.ts';
import { MINUTE } from '../../src/core/base/time.ts';
import { apiVersionOf } from '../../src/core/kinds/kinds.ts';
import type { ObjectRef } from '../../src/core/kinds/objects.ts';

const PER_NAMESPACE = 200;

/** Of each ten objects. */
const MIX = [
  ...['Deployment', 'Deployment', 'CronJob', 'Service', 'Secret', 'ServiceAccount'],
  ...['ConfigMap', 'ConfigMap', 'ConfigMap', 'ConfigMap'],
];

/** Text that no compression can shorten by more than half. */
function noise(seed: string, length: number): string {
  return createHash('shake128', { outputLength: length / 2 })
    .update(seed)
    .digest('hex');
}

function podTemplate(name: string, restartPolicy: string): object {
  const container = (role: string): object => ({
    name: role,
    image: `registry.example/${name}/${role}@sha256:${noise(name + role, 64)}`,
    args: ['--port=8080', '--log-format=json', `--id=${noise(name, 16)}`],
    env: Array.from({ length: 12 }, (_, index) => ({
      name: `SETTING_${noise(role + String(index), 8).toUpperCase()}`,
      value: `https://${noise(name + role + String(index), 20)}.example`,
    })),
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '256Mi' } },
    readinessProbe: { httpGet: { path: '/ready', port: 8080 } },
    volumeMounts: [{ name: 'config', mountPath: '/etc/app' }],
  });
  const volumes = [{ name: 'config', configMap: { name } }];
  return {
    metadata: { labels: { app: name } },
    spec: { restartPolicy, volumes, containers: ['app', 'proxy'].map(container) },
  };
}

/** Workloads are paused and have no pods, so that one node can hold thousands. */
function fieldsOf({ kind, name }: ObjectRef, index: number): object {
  const selector = { app: name };
  const lines = (count: number): string =>
    Array.from(
      { length: count },
      (_, line) => `key${line}: ${noise(name + String(line), 30)}`,
    ).join('\n');
  switch (kind) {
    case 'Deployment': {
      const template = podTemplate(name, 'Always');
      return { spec: { replicas: 0, paused: true, selector: { matchLabels: selector }, template } };
    }
    case 'CronJob': {
      const jobTemplate = { spec: { template: podTemplate(name, 'Never') } };
      return { spec: { schedule: '0 3 * * *', suspend: true, jobTemplate } };
    }
    case 'Service':
      return { spec: { clusterIP: 'None', ports: [{ name: 'http', port: 80 }] } };
    case 'Secret':
      return { stringData: { token: noise(name, 1024) } };
    case 'ConfigMap':
      return { data: { 'app.yaml': lines(index % 500 === 9 ? 2500 : 10 + (index % 10) ** 2) } };
    default:
      return {};
  }
}

/** Fills a cluster with objects, and changes them. */
export class Churn {
  /** Of the objects as the server gave them back. */
  bytes = 0;
  readonly #api: ApiServer;
  readonly #prefix: string;

  constructor(kubeconfig: string, prefix: string) {
    this.#api = new ApiServer({ kubeconfig }, MINUTE);
    this.#prefix = prefix;
  }

  refAt(index: number): ObjectRef {
    const namespace = `${this.#prefix}-${Math.floor(index / PER_NAMESPACE)}`;
    return { kind: MIX[index % MIX.length] ?? '', namespace, name: `object-${index}` };
  }

  namespaces(objects: number): string[] {
    const count = Math.ceil(objects / PER_NAMESPACE);
    return Array.from({ length: count }, (_, each) => this.refAt(each * PER_NAMESPACE).namespace);
  }

  /** It makes namespaces with `room` for that many. */
  async fill(objects: number, room: number): Promise<void> {
    for (const name of this.namespaces(room))
      await this.#send('POST', '/api/v1/namespaces', { metadata: { name } });
    let next = 0;
    const worker = async (): Promise<void> => {
      while (next < objects) await this.create(next++);
    };
    await Promise.all(Array.from({ length: 8 }, worker));
  }

  async empty(objects: number): Promise<void> {
    for (const name of this.namespaces(objects))
      await this.#send('DELETE', `/api/v1/namespaces/${name}`);
  }

  async create(index: number): Promise<void> {
    const ref = this.refAt(index);
    const { kind, namespace, name } = ref;
    const labels = { app: name, team: namespace };
    const metadata = { name, namespace, labels };
    const object = { apiVersion: apiVersionOf(kind), kind, metadata, ...fieldsOf(ref, index) };
    const annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(object),
    };
    const body = { ...object, metadata: { ...metadata, annotations } };
    const text = await this.#send('POST', listingOf(kind, namespace).path, body);
    this.bytes += text.length;
  }

  async delete(index: number): Promise<void> {
    await this.#send('DELETE', this.#pathAt(index));
  }

  /** `serial` makes it differ from every other edit. */
  async edit(index: number, serial: number): Promise<void> {
    const { kind } = this.refAt(index);
    const text = noise(String(serial), 32);
    const edits: Record<string, [string, string]> = {
      Deployment: ['/spec/template/spec/containers/0/image', `registry.example/app:${text}`],
      ConfigMap: ['/data/release', text],
      Secret: ['/data/token', btoa(text)],
    };
    const [path, value] = edits[kind] ?? ['/metadata/labels/release', text];
    await this.#send('PATCH', this.#pathAt(index), [{ op: 'add', path, value }]);
  }

  #pathAt(index: number): string {
    const { kind, namespace, name } = this.refAt(index);
    return `${listingOf(kind, namespace).path}/${name}`;
  }

  async #send(method: 'POST' | 'PATCH' | 'DELETE', path: string, body?: object): Promise<string> {
    const response = await this.#api.send({ method, path, body });
    if (response.code >= 300) throw failure(response, `${method} ${path}`);
    return response.text;
  }
}
