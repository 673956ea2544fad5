/** Objects of the namespace `shop`, as a person would write them. */
export function declared(kind, name, body = {}, labels = undefined) {
  const namespace = /^(?:Cluster|Node$|Namespace$)/.test(kind) ? '' : 'shop';
  return { kind, ...body, metadata: { namespace, name, labels, ...body.metadata } };
}

export function ref(kind, name) {
  return { kind, namespace: declared(kind, name).metadata.namespace, name };
}

function templateOf(name, { container, labels = { app: name }, ...spec }) {
  const containers = [{ name: 'app', image: 'app:1', ...container }];
  return { metadata: { labels }, spec: { containers, ...spec } };
}

export function workload(name, pod = {}, kind = 'Deployment') {
  const selector = { matchLabels: { app: name } };
  return declared(kind, name, { spec: { selector, template: templateOf(name, pod) } });
}

export function cronJob(name, pod) {
  const jobTemplate = { spec: { template: templateOf(name, pod) } };
  return declared('CronJob', name, { spec: { jobTemplate } });
}

export function service(name, spec = {}) {
  const ports = [{ name: 'http', port: 80, targetPort: 8080 }];
  return declared('Service', name, { spec: { selector: { app: name }, ports, ...spec } });
}

export function ingress(name, ...backends) {
  const paths = backends.map(([name, number]) => ({
    backend: { service: { name, port: { number } } },
  }));
  return declared('Ingress', name, { spec: { rules: [{ http: { paths } }] } });
}

export function binding(kind, name, roleKind, subject) {
  return declared(kind, name, { roleRef: { kind: roleKind, name: 'reader' }, subjects: [subject] });
}

export const configMap = (name, data) => declared('ConfigMap', name, { data });

export const variables = (values) => ({
  container: { env: Object.entries(values).map(([name, value]) => ({ name, value })) },
});

export const fromKey = (source, name, key, optional = undefined) => ({
  container: { env: [{ name: key, valueFrom: { [source]: { name, key, optional } } }] },
});

export const mounting = (volume, mount = {}) => ({
  container: { volumeMounts: [{ name: 'files', mountPath: '/etc/app', ...mount }] },
  volumes: [{ name: 'files', ...volume }],
});
