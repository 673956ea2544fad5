import { describe, expect, it } from 'vitest';
import { starterWith } from '../../support/reasoning.ts';
// prettier-ignore
import {
  ago, before, blindTo, broken, busier, CALLS, created, deleted, edited, event, gone, lastWords, lastWritten, logs, pod, rank,
  refused, released, replicas, rolled, served, silent, started,
} from '../../support/scene.ts';

const config = starterWith(CALLS);

/** Such as `config-error ConfigMap/flags@1m data.MODE`. It is `none` unless a change is blamed. */
function blamed(facts) {
  const { abstention, hypotheses: [best] } = rank(facts, config); // prettier-ignore
  if (abstention?.code === 'ambiguous' && /was (?:edited|created)/.test(abstention.reason))
    return 'ambiguous';
  if (abstention || !best.change) return 'none';
  expect(best.confidence).toBeGreaterThanOrEqual(0.6);
  return [best.failureClass, best.change, best.target.field].filter(Boolean).join(' ');
}

const BUG = 'TypeError: total is not a function';
const FULL = 'pool exhausted, rejecting request';
const NO_API = 'dial tcp api:80: connection refused';
const NO_DB = 'dial tcp db:5432: connection refused';
const PARTNER = 'https://pay.example.com returned 503';
const FORBIDDEN = 'leases is forbidden: User "system:serviceaccount:shop:api" cannot get';
const OVER_QUOTA = 'exceeded quota: team, requested: limits.cpu=1, used: limits.cpu=2';
const NO_NODE = "0/3 nodes are available: 3 node(s) didn't match Pod's node affinity/selector";
const AT_START = { atStart: true };

const crashing = (when, words = 'panic: index out of range') => [
  pod('crash-looping', when),
  lastWords(words),
];
const unplaced = (when, says) => [
  pod('unschedulable', when, { says }),
  event('FailedScheduling', says),
];
const flags = (when, ...more) =>
  edited('ConfigMap/flags', when, 'data[app.json].theme: dark -> dusk', ...more);
const fromWeb = (api, error = NO_API) => ({
  alert: 'web HighErrorRate 20s',
  web: [logs(error, '50s')],
  api,
});
const masked = (hash, side) => ({
  fields: [
    {
      field: 'data.PASSWORD',
      from: 'unset',
      to: 'unset',
      [side]: '[redacted]',
      sealed: { [side]: hash },
    },
  ],
});
const usualBefore = (when, usual) => ({ at: ago(when), perMinute: usual ? 60 : 0, usual });

describe('a change is guilty, and its twin is not, when it is', () => {
  // Each row has the change, the harm, what is blamed, and then what differs in the twin.
  // prettier-ignore
  it.each([
    ['a value that the errors quote',
      [edited('ConfigMap/flags', '1m', 'data[app.json].engine: fast -> tubro')], [logs('no such thing as "tubro"', '40s')],
      'config-error ConfigMap/flags@1m data[app.json].engine', { harm: [logs('no such thing as "tubro"', '3m')] }],
    ['a mounted file that errors follow',
      [flags('1m')], [served('9m', '40s'), logs(BUG, '40s')],
      'config-error ConfigMap/flags@1m data[app.json].theme', { change: [flags('40m')] }],
    ['an edit, and the errors are its own',
      [flags('1m')], [logs(BUG, '40s')],
      'config-error ConfigMap/flags@1m data[app.json].theme', { harm: [logs(PARTNER, '40s')] }],
    ['an edit that still stands',
      [flags('2m')], [logs(BUG, '90s')],
      'config-error ConfigMap/flags@2m data[app.json].theme', { change: [flags('2m', { undoneAt: ago('1m') }), edited('ConfigMap/flags', '1m', 'data[app.json].theme: dusk -> dark')] }],
    ["a person's edit, and not Pullcord's",
      [flags('1m')], [logs(BUG, '40s')],
      'config-error ConfigMap/flags@1m data[app.json].theme', { change: [flags('1m', { own: true })] }],
    ['an edit of a key that it reads',
      [flags('1m', { keys: ['app.json'] })], [logs(BUG, '40s')],
      'config-error ConfigMap/flags@1m data[app.json].theme', { change: [flags('1m', { keys: ['other.json'] })] }],
    ['a variable that pods have started with',
      [edited('ConfigMap/env', '2m', 'data.ROUNDING: up -> upp', AT_START), rolled('1m')], [logs(BUG, '55s')],
      'config-error ConfigMap/env@2m data.ROUNDING', { change: [edited('ConfigMap/env', '2m', 'data.ROUNDING: up -> upp', AT_START)] }],
    ['an edit that bites at an eviction hours later',
      [edited('ConfigMap/env', '7h', 'data.ROUNDING: up -> upp', AT_START)], crashing('1m'),
      'config-error ConfigMap/env@7h data.ROUNDING', { change: [edited('ConfigMap/env', '7h', 'data.ROUNDING: up -> upp', AT_START), edited('Deployment/api', '6h')] }],
    ['a mounted file that is read again only at a restart, days later',
      [edited('ConfigMap/flags', '3d', 'data[app.yaml].maxDepth: 3 -> three')], crashing('1m', 'maxDepth must be a number'),
      'config-error ConfigMap/flags@3d data[app.yaml].maxDepth', { harm: crashing('1m') }],
    ['an edit in the very second of the first error',
      [flags('39s')], [logs(BUG, '40s')],
      'config-error ConfigMap/flags@39s data[app.json].theme', { change: [flags('30s')] }],
    ['an edit made while nothing watched, that the errors name',
      [flags('10s', { notBefore: ago('20m') })], [logs('unknown theme dusk', '5m')],
      'config-error ConfigMap/flags@10s data[app.json].theme', { harm: [logs(BUG, '5m')] }],
    ['a key that was renamed',
      [edited('ConfigMap/env', '5h', 'data.DB_USER: app -> -', 'data.DB_LOGIN: - -> app', AT_START)],
      [pod('misconfigured', '1m', { says: "couldn't find key DB_USER in ConfigMap shop/env" }), broken('Deployment/api', 'containers[app].env[U]', 'ConfigMap/env', 'DB_USER')],
      'config-error ConfigMap/env@5h data.DB_USER', { harm: [logs(BUG, '40s'), broken('Deployment/api', 'containers[app].env[U]', 'ConfigMap/env', 'DB_USER')] }],
    ['a ConfigMap that was deleted',
      [deleted('ConfigMap/env', '2h', 'data.A: 1 -> -', AT_START), broken('Deployment/api', 'containers[app].envFrom[0]', 'ConfigMap/env')],
      [pod('misconfigured', '1m', { says: 'configmap "env" not found' })],
      'config-error ConfigMap/env@2h', { harm: [logs(PARTNER, '40s')] }],
    ['a ConfigMap that was made again with another password',
      [deleted('ConfigMap/flags', '70s', masked('a', 'from')), created('ConfigMap/flags', '1m', masked('b', 'to'))], [logs('error: authentication failed', '40s')],
      'config-error ConfigMap/flags@70s data.PASSWORD', { harm: [logs(PARTNER, '40s')] }],
    ['a ConfigMap that was made again with another value',
      [deleted('ConfigMap/flags', '70s', 'data.A: 1 -> -', 'data.B: 2 -> -'), created('ConfigMap/flags', '1m', 'data.A: - -> 1', 'data.B: - -> 3')], [logs(BUG, '40s')],
      'config-error ConfigMap/flags@70s data.B', { change: [deleted('ConfigMap/flags', '70s', 'data.A: 1 -> -', { undoneAt: ago('1m') }), created('ConfigMap/flags', '1m', 'data.A: - -> 1')] }],
    ['a release whose errors are new',
      [released('1m')], [logs(BUG, '55s', { before: [usualBefore('1m', false)] })],
      'bad-deploy Deployment/api@1m containers[app].image', { harm: [logs(BUG, '55s', { age: 'unknown', before: [usualBefore('1m', true)] })] }],
    ['a release whose own pods fail',
      [released('1m')], crashing('1m'),
      'bad-deploy Deployment/api@1m containers[app].image', { harm: crashing('3h') }],
    ['a release whose errors go on',
      [released('2m')], [served('110s', '0s'), logs(BUG, '115s')],
      'bad-deploy Deployment/api@2m containers[app].image', { harm: [served('110s', '0s'), logs(BUG, '115s', { lastAt: ago('100s') })] }],
    ['a release that leaks',
      [released('45m')], [served('45m', '1m'), pod('oom-killed', '45m', { since: ago('1m') })],
      'bad-deploy Deployment/api@45m containers[app].image', { change: [released('3h')] }],
    ['a release that cannot keep up with the same work',
      [released('3m')], [served('3m', '0s'), logs(FULL, '50s')],
      'bad-deploy Deployment/api@3m containers[app].image', { harm: [served('3m', '0s'), logs(FULL, '50s'), busier] }],
    ['a cache that no longer fits',
      [edited('ConfigMap/flags', '5m', 'data.cacheEntries: 1000 -> 90000')], [pod('oom-killed', '3h', { since: ago('1m') })],
      'config-error ConfigMap/flags@5m data.cacheEntries', { change: [flags('5m')] }],
    ['an edit after which probes are refused, and do not hang',
      [flags('2m')], [pod('running-but-unready', '3h', { since: ago('1m') }), event('Unhealthy', 'probe failed with statuscode: 503')],
      'config-error ConfigMap/flags@2m data[app.json].theme', { harm: [pod('running-but-unready', '3h', { since: ago('1m') }), event('Unhealthy', 'context deadline exceeded')] }],
    ['an old mounted edit that a new pod fails with from its start',
      [flags('3h'), started('4m')], [logs(BUG, '235s')],
      'config-error ConfigMap/flags@3h data[app.json].theme', { harm: [served('4m', '1m'), logs(BUG, '1m')] }],
    ['an autoscaler that was deleted',
      [deleted('HorizontalPodAutoscaler/api', '5h', 'spec.maxReplicas: 9 -> -')], [logs(FULL, '50s')],
      'bad-change HorizontalPodAutoscaler/api@5h', { change: [edited('HorizontalPodAutoscaler/api', '5m', 'spec.maxReplicas: 9 -> 12')] }],
    ['a release, and not just a new checksum',
      [released('1m')], crashing('1m'),
      'bad-deploy Deployment/api@1m containers[app].image', { change: [rolled('1m', 'template.metadata.annotations[checksum/config]: a -> b')] }],
    ['a selector that no node meets',
      [released('1m', 'nodeSelector.pool: - -> gpu')], unplaced('1m', NO_NODE),
      'bad-deploy Deployment/api@1m nodeSelector.pool', { change: [released('1m')] }],
    ['a request that no node has room for',
      [rolled('1m', 'containers[app].resources.requests.cpu: 1 -> 64')], unplaced('1m', '3 Insufficient cpu'),
      'bad-deploy Deployment/api@1m containers[app].resources.requests.cpu', { harm: unplaced('1m', '3 node(s) had untolerated taint') }],
    ['a probe that asks the wrong path',
      [released('1m', 'containers[app].readinessProbe.httpGet.path: /up -> /ok')], [replicas(1, 0), event('Unhealthy', 'Readiness probe failed: statuscode: 404')],
      'bad-deploy Deployment/api@1m containers[app].readinessProbe.httpGet.path', { change: [released('1m', 'containers[app].readinessProbe.periodSeconds: 5 -> 10')] }],
    ["an init container's command",
      [rolled('1m', 'initContainers[migrate].command[0]: up -> upp', 'containers[app].env[A]: 1 -> 2')], crashing('1m'),
      'bad-deploy Deployment/api@1m initContainers[migrate].command[0]', { harm: [logs(PARTNER, '40s')] }],
    ['a wrong address',
      [rolled('1m', 'containers[app].env[STORE]: db:5432 -> db:5433')], [logs('dial tcp db:5433: connection refused', '55s')],
      'bad-deploy Deployment/api@1m containers[app].env[STORE]', { harm: [logs('dial tcp cache:6379: connection refused', '55s')] }],
    ['a wrong path',
      [rolled('1m', 'containers[app].env[PAY_URL]: https://pay.example.com/v1 -> https://pay.example.com/v7')], [logs('https://pay.example.com returned 404: error', '55s')],
      'bad-deploy Deployment/api@1m containers[app].env[PAY_URL]', { harm: [logs(PARTNER, '55s')] }],
    ['an alias that leads nowhere',
      [edited('Service/mail', '1m', 'spec.externalName: a.test -> b.test')], [logs('getaddrinfo ENOTFOUND mail', '55s')],
      'bad-change Service/mail@1m spec.externalName', { harm: [logs('getaddrinfo ENOTFOUND maps', '55s')] }],
    ['a timeout that was lowered',
      [edited('ConfigMap/flags', '1m', 'data.timeout: 2s -> 20ms')], [logs('call to db timed out', '50s')],
      'config-error ConfigMap/flags@1m data.timeout', { change: [edited('ConfigMap/flags', '1m', 'data.timeout: 2s -> 5s')] }],
    ['a timeout that bit at once',
      [edited('ConfigMap/flags', '1m', 'data.timeoutMs: 3000 -> 2000')], [logs('call to db timed out after 2000 ms', '50s')],
      'config-error ConfigMap/flags@1m data.timeoutMs', { change: [edited('ConfigMap/flags', '30m', 'data.timeoutMs: 3000 -> 2000')] }],
    ['a quota that was cut',
      [edited('ResourceQuota/team', '9h', 'spec.hard[pods]: 9 -> 8', 'spec.hard[limits.cpu]: 8 -> 2', AT_START)], [refused(OVER_QUOTA)],
      'bad-change ResourceQuota/team@9h spec.hard[limits.cpu]', { change: [edited('ResourceQuota/team', '9m', 'spec.hard[limits.cpu]: 1 -> 2', AT_START)] }],
    ['a quota that is new',
      [created('ResourceQuota/team', '2m', 'spec.hard[limits.cpu]: - -> 2', AT_START)], [refused(OVER_QUOTA)],
      'bad-change ResourceQuota/team@2m spec.hard[limits.cpu]', { change: [created('ResourceQuota/other', '2m', 'spec.hard[limits.cpu]: - -> 20', AT_START)] }],
    ['a limit range that is new',
      [created('LimitRange/caps', '2m', 'spec.limits[0].max.memory: - -> 64Mi', AT_START)], [refused('maximum memory usage per Container is 64Mi, but limit is 1Gi')],
      'bad-change LimitRange/caps@2m spec.limits[0].max.memory', { harm: [refused(OVER_QUOTA)] }],
    ['a pod-security label',
      [edited('Namespace/shop', '2h', 'metadata.labels[pod-security.kubernetes.io/enforce]: - -> restricted', AT_START)], [refused('violates PodSecurity "restricted:latest"')],
      'bad-change Namespace/shop@2h metadata.labels[pod-security.kubernetes.io/enforce]', { change: [edited('Namespace/shop', '2m', 'metadata.labels.team: a -> b', AT_START)] }],
    ['an account that was deleted',
      [deleted('ServiceAccount/runner', '3h', AT_START)], [refused('error looking up service account shop/runner: serviceaccount "runner" not found')],
      'bad-change ServiceAccount/runner@3h', { harm: [refused(OVER_QUOTA)] }],
    ["a node's label that was removed",
      [edited('Node/n1', '4h', 'metadata.labels.pool: fast -> -', AT_START)], unplaced('1m', NO_NODE),
      'bad-change Node/n1@4h metadata.labels.pool', { harm: unplaced('1m', '3 Insufficient cpu') }],
    ['a binding that was deleted',
      [deleted('RoleBinding/leases', '1m', 'roleRef.name: leases -> -')], [logs(FORBIDDEN, '50s')],
      'bad-change RoleBinding/leases@1m', { harm: [logs(BUG, '50s')] }],
    ['a role that lost a verb',
      [edited('Role/leases', '1m', 'rules[0].verbs: ["get","list"] -> ["list"]')], [logs(FORBIDDEN, '50s')],
      'bad-change Role/leases@1m rules[0].verbs', { change: [edited('Role/leases', '1m', 'rules[0].verbs: ["list"] -> ["list","watch"]')] }],
    ['a Secret that was rotated',
      [edited('Secret/db-login', '3m', AT_START), rolled('1m')], [logs('request to db failed: HTTP 401', '55s')],
      'bad-change Secret/db-login@3m', { harm: [logs(PARTNER, '55s')] }],
    ['an autoscaler that was capped',
      [edited('HorizontalPodAutoscaler/api', '5h', 'spec.maxReplicas: 9 -> 1')], [logs(FULL, '50s')],
      'bad-change HorizontalPodAutoscaler/api@5h spec.maxReplicas', { change: [edited('HorizontalPodAutoscaler/api', '5m', 'spec.maxReplicas: 9 -> 6')] }],
    ['replicas that were cut',
      [edited('Deployment/api', '1m', 'spec.replicas: 4 -> 1')], [logs(FULL, '50s')],
      'bad-change Deployment/api@1m spec.replicas', { harm: [logs(BUG, '50s')] }],
    ['a job that has missed its run',
      [edited('CronJob/rates', '5h', 'spec.suspend: false -> true', { dueAt: ago('4h') })], [logs('error: prices are stale', '50s')],
      'bad-change CronJob/rates@5h spec.suspend', { change: [edited('CronJob/rates', '5m', 'spec.suspend: false -> true', { dueAt: ago('10s') })] }],
    ["a job's command",
      [edited('CronJob/rates', '9m', 'containers[job].args[0]: sync -> snyc', { dueAt: ago('5m') })], [logs('error: the index is out of date', '50s')],
      'bad-change CronJob/rates@9m containers[job].args[0]', { harm: [logs(BUG, '50s')] }],
    ['a route that leads elsewhere',
      [edited('Ingress/shop', '1m', 'spec.rules[0].host: a.test -> b.test')], [served('9m', '1m'), silent('1m')],
      'bad-change Ingress/shop@1m spec.rules[0].host', { harm: [served('9m', '0s')] }],
    ['a policy that stops its calls',
      [created('NetworkPolicy/lock', '1m', 'spec.policyTypes: - -> ["Egress"]')], [logs('call to db timed out', '50s')],
      'bad-change NetworkPolicy/lock@1m spec.policyTypes', { change: [created('NetworkPolicy/lock', '1m', 'spec.policyTypes: - -> ["Ingress"]')] }],
  ])('%s', (_name, change, harm, expected, twin) => {
    expect(blamed([...change, ...harm])).toBe(expected);
    expect(blamed([...(twin.change ?? change), ...(twin.harm ?? harm)])).toBe('none');
  });

  const selector = edited('Service/api', '1m', 'spec.selector.app: api -> api2');
  const port = (change) => edited('Service/api', '1m', `spec.ports[http].targetPort: ${change}`);
  const policy = (when) => created('NetworkPolicy/lock', when, 'spec.podSelector: - -> {}');
  const toZero = edited('Deployment/api', '1m', 'spec.replicas: 2 -> 0');
  const secret = [edited('Secret/key', '3m', AT_START), rolled('1m')];
  // prettier-ignore
  it.each([
    ["a Service's selector", fromWeb([selector, broken('Service/api', 'spec.selector')]),
      'bad-change Service/api@1m spec.selector.app', fromWeb([edited('Service/api', '1m', 'metadata.labels.team: a -> b')])],
    ["a Service's port", fromWeb([port('80 -> 81')]),
      'bad-change Service/api@1m spec.ports[http].targetPort', fromWeb([port('- -> 81')])],
    ['the Service that callers use', fromWeb([deleted('Service/api', '1m', 'spec.selector.app: api -> -')]),
      'bad-change Service/api@1m', fromWeb([deleted('Service/api-metrics', '1m', 'spec.selector.app: api -> -')])],
    ['a policy that keeps callers out', fromWeb([policy('1m')], 'call to api timed out'),
      'bad-change NetworkPolicy/lock@1m spec.podSelector', fromWeb([policy('30m')], 'call to api timed out')],
    ['a dependency that was scaled to zero and is missed', fromWeb([toZero, replicas(0, 0)]),
      'scaled-to-zero Deployment/api@1m spec.replicas', { alert: 'web HighErrorRate 20s', api: [toZero, replicas(0, 0)] }],
    ["a caller's Secret, of which only the callee complains", { alert: 'db HighErrorRate 20s', api: [...secret, logs('request to db failed: HTTP 401', '55s')], db: [logs('authentication failed for user app', '55s')] },
      'bad-change Secret/key@3m', { alert: 'db HighErrorRate 20s', api: secret, db: [logs(BUG, '55s')] }],
    ['an edit, and the alert is about failures', [flags('1m'), logs(BUG, '40s')],
      'config-error ConfigMap/flags@1m data[app.json].theme', { alert: 'api CertificateExpiresSoon 20s', api: [flags('1m'), logs(BUG, '40s')] }],
    ['an edit that the errors name, whatever the alert is called', { alert: 'api Ouch 20s', api: [flags('1m'), logs('error: no theme dusk', '40s')] },
      'config-error ConfigMap/flags@1m data[app.json].theme', { alert: 'api NewErrors 20s', api: [flags('1m')] }],
    ['an edit whose errors took over from those of an earlier alert', { alert: 'api HighErrorRate 5m', api: [logs(BUG, '6m', { lastAt: ago('4m') }), flags('1m'), logs('error: no theme dusk', '40s')] },
      'config-error ConfigMap/flags@1m data[app.json].theme', { alert: 'api HighErrorRate 5m', api: [logs(BUG, '6m'), flags('1m'), logs('error: no theme dusk', '40s')] }],
    ['a release that fails its callers from its start, and logs nothing', fromWeb([released('55s'), served('50s', '0s')], 'request to api timed out'),
      'bad-deploy Deployment/api@55s containers[app].image', fromWeb([released('80s'), served('75s', '0s')], 'request to api timed out')],
    ['a release whose callers still fail once it is ready', fromWeb([released('55s'), served('50s', '0s')], 'request to api timed out'),
      'bad-deploy Deployment/api@55s containers[app].image', fromWeb([released('55s'), served('9s', '0s')], 'request to api timed out')],
    ['a workload that was deleted, and is missed', fromWeb([deleted('Deployment/api', '1m', 'containers[app].image: a -> -'), gone]),
      'bad-change Deployment/api@1m', fromWeb([deleted('Deployment/api', '1m'), gone], PARTNER)],
    ['a new address, while what it leads to is well', [rolled('1m', 'containers[app].env[DB_HOST]: pg -> db'), logs(NO_DB, '55s')],
      'bad-deploy Deployment/api@1m containers[app].env[DB_HOST]', { api: [rolled('1m', 'containers[app].env[DB_HOST]: pg -> db'), logs(NO_DB, '55s')], db: crashing('3h') }],
  ])('%s', (_name, guilty, expected, twin) => {
    expect([blamed(guilty), blamed(twin)]).toEqual([expected, 'none']);
  });
});

describe('of several changes, the one that did it is found', () => {
  const image = (when) => `bad-deploy Deployment/api@${when} containers[app].image`;
  const theme = (when) => `config-error ConfigMap/flags@${when} data[app.json].theme`;
  const env = (when, values) => edited('ConfigMap/env', when, `data.ROUNDING: ${values}`, AT_START);
  const envDeleted = [
    deleted('ConfigMap/env', '1m', 'data.ROUNDING: x -> -', AT_START),
    pod('misconfigured', '61s', { says: 'configmap "env" not found' }),
    broken('Deployment/api', 'containers[app].envFrom[0]', 'ConfigMap/env'),
  ];
  // prettier-ignore
  it.each([
    ['an edit that is named, just after a release', [released('62s'), flags('1m'), logs('error: no theme dusk', '58s')], theme('1m')],
    ['an edit, after a release that served well', [released('9m'), served('9m', '55s'), flags('1m'), logs(BUG, '55s')], theme('1m')],
    ['an edit, after a release that logged nothing', [released('9m'), flags('1m'), logs(BUG, '55s', { before: [usualBefore('1m', false)] })], theme('1m')],
    ['an edit that crashes the pods of an earlier release', [released('20m'), served('20m', '55s'), flags('1m'), pod('crash-looping', '20m', { since: ago('55s') }), lastWords('error: no theme dusk')], theme('1m')],
    ['a release, after an edit that did no harm', [flags('5m'), released('1m'), logs(BUG, '55s')], image('1m')],
    ['a release, and not an edit made to help', [released('3m'), logs(BUG, '175s'), flags('1m')], image('3m')],
    ['a release, and not the ConfigMap that came with it', [created('ConfigMap/env-7f', '1m', 'data.A: - -> 1', AT_START), released('1m'), ...crashing('1m')], image('1m')],
    ['a release, and not a job that was paused', [edited('CronJob/rates', '9m', 'spec.suspend: false -> true', { dueAt: ago('5m') }), released('1m'), logs(BUG, '55s')], image('1m')],
    ['a release, beside a Service that has long been broken', [broken('Service/api-metrics', 'spec.selector'), released('1m'), ...crashing('1m')], image('1m')],
    ['the ConfigMap, of a chart that only restarts the pods', [env('1m', 'up -> upp'), rolled('1m', 'template.metadata.annotations[checksum/env]: a -> b'), edited('Service/api', '1m', 'metadata.labels.chart: 1 -> 2'), ...crashing('1m')], 'config-error ConfigMap/env@1m data.ROUNDING'],
    ['the ConfigMap, of a chart whose version is a label of its pods', [env('1m', 'up -> upp'), rolled('1m', 'template.metadata.labels[helm.sh/chart]: api-1.0 -> api-1.1'), ...crashing('1m')], 'config-error ConfigMap/env@1m data.ROUNDING'],
    ['the ConfigMap that is named, of a chart that changes all', [env('1m', 'up -> upp'), flags('1m'), released('1m'), ...crashing('1m', 'error: bad ROUNDING')], 'config-error ConfigMap/env@1m data.ROUNDING'],
    ['the command, of a chart that changes all', [env('1m', 'up -> down'), rolled('1m', 'containers[app].command[0]: a -> b'), ...crashing('1m')], 'bad-deploy Deployment/api@1m containers[app].command[0]'],
    ["the variable in a crashed run's last line", [rolled('1m', 'containers[app].env[A]: 1 -> 2', 'containers[app].env[JAVA_OPTS]: - -> -Xq'), pod('crash-looping', '1m'), logs('Picked up JAVA_OPTS', '5s', { crashed: true, trouble: false })], 'bad-deploy Deployment/api@1m containers[app].env[JAVA_OPTS]'],
    ['the quota, and not the release that met it', [edited('ResourceQuota/team', '3h', 'spec.hard[limits.cpu]: 8 -> 2'), released('1m'), refused(OVER_QUOTA)], 'bad-change ResourceQuota/team@3h spec.hard[limits.cpu]'],
    ['the replicas, of an apply that also brought an image', [edited('Deployment/api', '1m', 'containers[app].image: a -> b', 'spec.replicas: 4 -> 1', { template: { before: 'a', after: 'b' } }), logs(FULL, '50s')], 'bad-change Deployment/api@1m spec.replicas'],
    ['the first bad release, past a hotfix after the alert', { alert: 'api HighErrorRate 4m', api: [released('30m'), released('5m'), released('1m'), logs(BUG, '55s')] }, image('5m')],
    ['the first bad release, past a hotfix before the alert', [released('30m'), released('5m'), released('1m'), logs(BUG, '55s', { loggedSince: ago('295s'), before: [usualBefore('5m', false), usualBefore('1m', true)] })], image('5m')],
    ['the first of two releases that crash', [released('30m'), released('5m'), before('5m'), released('1m'), before('1m', 'crash-looping'), ...crashing('1m')], image('5m')],
    ['the last release, when those before it were well', [rolled('30m', 'containers[app].args[0]: a -> b'), released('1m'), before('1m'), ...crashing('1m')], image('1m')],
    ['the release before a hotfix that was rolled back in vain', { alert: 'api HighErrorRate 12m', api: [released('15m'), released('13m', { undoneAt: ago('10m') }), released('10m', { own: true }), logs(BUG, '595s')] }, image('15m')],
    ['the first of two edits that took effect together', [env('9m', 'up -> upp'), env('5m', 'upp -> uppp'), rolled('1m'), ...crashing('1m')], 'config-error ConfigMap/env@9m data.ROUNDING'],
    ["a dependency's edit, and not its caller's release", { alert: 'web HighErrorRate 20s', web: [released('70s'), logs('api returned 500', '50s'), logs('error: no banner', '65s', { age: 'old' })], api: [flags('1m'), logs(BUG, '50s')] }, theme('1m')],
    ['a release whose code fails, beside a mild edit', [released('1m'), edited('ConfigMap/flags', '59s', 'data[app.json].pageTitle: [redacted] -> [redacted]'), logs(BUG, '55s')], image('1m')],
    ['a release whose code fails, beside another number', [released('1m'), edited('ConfigMap/flags', '59s', 'data.retries: 2 -> 3'), logs(BUG, '55s')], image('1m')],
    ['the edit that does not parse, beside a release', [released('1m'), edited('ConfigMap/flags', '59s', 'data[a.cfg][line 4]: a -> b'), logs('error: cannot parse', '55s')], 'config-error ConfigMap/flags@59s data[a.cfg][line 4]'],
    ['neither, if code may look up the new value', [released('1m'), flags('59s'), logs(BUG, '55s')], 'ambiguous'],
    ['neither, if the edit had yet to reach the old pods', [flags('90s'), released('1m'), logs(BUG, '55s')], 'ambiguous'],
    ['neither, if that edit throws a switch', [released('1m'), edited('ConfigMap/flags', '59s', 'data.beta: false -> true'), logs(BUG, '55s')], 'ambiguous'],
    ['neither, if that edit came once the new pods were up', [released('1m'), flags('56s'), logs(BUG, '55s')], 'ambiguous'],
    ['neither, if the old pods failed too', { api: [released('1m'), flags('59s'), logs(BUG, '50s')], web: [logs('api returned 500', '58s')] }, 'ambiguous'],
    ['a ConfigMap that breaks both of the services that share it', { api: [flags('1m'), logs(BUG, '50s'), logs('db returned 500', '50s')], db: [flags('1m'), logs(BUG, '50s')] }, theme('1m')],
    ["an edit, which the ConfigMap's field manager also tells of", [flags('1m'), lastWritten('flags', '1m'), logs(BUG, '50s')], theme('1m')],
    ['a bad edit, past the deletion of its ConfigMap', [env('70s', 'up -> upp'), ...envDeleted, lastWords('error: bad ROUNDING')], 'config-error ConfigMap/env@70s data.ROUNDING'],
    ['a deletion, and not the harmless edit before it', [env('70s', 'up -> down'), ...envDeleted], 'config-error ConfigMap/env@1m'],
    ['the edit that pods first crashed with, past a second try', [env('2m', 'up -> upp'), env('1m', 'upp -> uppp'), ...crashing('110s', 'error: bad ROUNDING'), started('5s')], 'config-error ConfigMap/env@2m data.ROUNDING'],
    ['neither of an edit and a release made together', [flags('1m'), released('1m'), ...crashing('1m')], 'ambiguous'],
    ['neither of two ConfigMaps edited together', [flags('1m'), edited('ConfigMap/more', '1m', 'data.A: 1 -> 2'), logs(BUG, '50s')], 'ambiguous'],
    ['neither of a release that may leak and a later edit', [released('40m'), served('40m', '50s'), flags('1m'), logs('out of memory', '50s')], 'ambiguous'],
    ['none, once the bad edit has been put back', [released('9m'), flags('3m', { undoneAt: ago('1m') }), edited('ConfigMap/flags', '1m', 'data[app.json].theme: dusk -> dark'), logs(BUG, '170s', { lastAt: ago('50s') })], 'none'],
  ])('%s', (_name, facts, expected) => {
    expect(blamed(facts)).toBe(expected);
  });
});

describe('a coincidence convicts no change', () => {
  // prettier-ignore
  it.each([
    'ERROR org.postgresql.util.PSQLException: Connection to pg:5432 refused.',
    'ERROR java.net.UnknownHostException: sso',
    'ERROR java.net.SocketTimeoutException: timeout',
    'ERROR CommunicationsException: Communications link failure',
    'ERROR NotLeaderOrFollowerException',
    'socket.gaierror: [Errno -3] Temporary failure in name resolution',
    'psycopg2.OperationalError: server closed the connection unexpectedly',
    'ERROR cannot execute INSERT in a read-only transaction',
    'ERROR rpc error: code = Unavailable desc = transport is closing',
    'ERROR Post "http://sso/token": net/http: TLS handshake timeout',
    'ERROR Post "http://sso/token": EOF',
    'ERROR driver: bad connection',
    '[error] 7#7: *1 upstream prematurely closed connection',
    'ERROR pq: password authentication failed for user "app"',
  ])('when what it calls fails with: %s', (line) => {
    for (const change of [flags('2m'), released('2m')])
      expect(blamed([change, served('2m', '40s'), logs(line, '40s')])).toBe('none');
  });

  // prettier-ignore
  it.each([
    ['a release that served for long, and an error that is not of code', [released('40m'), served('40m', '0s'), logs('ERROR ledger does not balance', '40s')]],
    ['a timeout that was raised, and that the errors quote', [edited('ConfigMap/flags', '1m', 'data.waitMs: 3000 -> 5000'), logs('call to db timed out after 5000 ms', '40s')]],
    ["a job's new image, and tokens that expire", [edited('CronJob/report', '3d', 'containers[job].image: a -> b', { dueAt: ago('2d') }), logs('ERROR jwt expired', '40s')]],
    ['a binding that was deleted, and a 403 from outside', [deleted('RoleBinding/old', '3d'), logs('ERROR https://pay.example.com: 403 Forbidden', '40s')]],
    ['a route, and callers that do not use it', fromWeb([edited('Ingress/shop', '1m', 'spec.rules[0].host: a.test -> b.test'), served('9m', '55s'), silent('55s')], 'call to api timed out')],
    ['a warm-up, in a service that logs nothing when it is well', [released('9m'), logs(BUG, '535s', { lastAt: ago('520s') })]],
  ])('with %s', (_name, facts) => {
    expect(blamed(facts)).toBe('none');
  });
});

describe('a cause that is no standing change is found', () => {
  const hung = [pod('running-but-unready', '9m', { since: ago('40s') }), event('Unhealthy', 'context deadline exceeded')]; // prettier-ignore
  const noTraces = (until) => [
    broken('Deployment/api', 'containers[app].env[TRACES_URL]', 'Service/traces'),
    logs('dial tcp: lookup traces: no such host', '9m', { age: 'unknown', lastAt: ago(until) }),
  ];
  const putBack = [
    edited('ConfigMap/env', '5m', 'data.ROUNDING: up -> upp', AT_START, { undoneAt: ago('2m') }),
    edited('ConfigMap/env', '2m', 'data.ROUNDING: upp -> up', AT_START),
  ];
  const waiting = (api) => fromWeb([served('9m', '55s'), silent('55s'), ...api], 'call to api timed out'); // prettier-ignore
  const gap = (api) => ({ ...fromWeb(api), web: [logs(NO_API, '50s', { lastAt: ago('20s') })] });

  // prettier-ignore
  it.each([
    ['a hang, after a release that served well', [released('9m'), served('9m', '45s'), ...hung], 'stuck-process'],
    ['a hang, beside a Service that has long been broken', waiting([broken('Service/api-metrics', 'spec.selector')]), 'stuck-process'],
    ['a hang, beside an address that has long been broken', waiting(noTraces('55s')), 'stuck-process'],
    ['an overload, beside that address', [...noTraces('0s'), served('9m', '0s'), logs(FULL, '50s'), busier], 'overload'],
    ['pods that hold an edit which was put back', [...putBack, rolled('4m'), logs('error: bad ROUNDING', '235s')], 'outdated-pods'],
    ['but not in pods that started since', [...putBack, rolled('1m'), logs(BUG, '55s')], undefined],
    ['a gap between pods that is over', gap([started('52s'), served('22s', '0s')]), 'starting'],
    ['but not a hang just after a start', { ...fromWeb([started('30s'), served('28s', '21s')]), web: [logs('call to api timed out', '20s')] }, 'unreachable-dependency'],
    ['but not while callers still fail', fromWeb([started('52s'), served('45s', '0s')]), 'unreachable-dependency'],
  ])('%s', (_name, facts, expected) => {
    const { abstention, hypotheses } = rank(facts, config);
    expect(abstention ? undefined : hypotheses[0].failureClass).toBe(expected);
  });
});

describe('a diagnosis', () => {
  const first = (facts) => rank(facts, config).hypotheses[0];

  // prettier-ignore
  it.each([
    ['the errors were there before it', [released('1m'), logs(BUG, '55s', { age: 'old', before: [usualBefore('1m', true)] })]],
    ['the errors are about a dependency that it did not touch', [released('1m'), logs(PARTNER, '40s')]],
    ['it ran well for 8m', [released('9m'), served('9m', '1m'), flags('1m'), logs(BUG, '55s')]],
    ['pods from before it are failing too', [released('1m'), ...crashing('3h')]],
    ['the trouble began before it', [flags('30s'), logs(BUG, '2m')]],
    ['none has started since', [edited('ConfigMap/env', '2m', 'data.A: 1 -> 2', AT_START), logs(BUG, '1m')]],
  ])('clears a change because %s', (why, facts) => {
    expect(rank(facts, config).cleared.map(({ shows }) => shows)).toEqual([expect.stringContaining(why)]);
  });

  it("goes by a field manager's time only for an edit that the journal does not have", () => {
    const facts = [lastWritten('flags', '1m'), logs(BUG, '50s')];
    expect(first(facts)).toMatchObject({ failureClass: 'config-error', change: undefined });
    expect(first([flags('1m', { keys: ['other.json'] }), ...facts])).toBeUndefined();
  });

  it('says when only timing ties an edit to the trouble, and is then not sure enough for a critical service', () => {
    const { against, confidence } = first([flags('1m'), logs(BUG, '40s')]);
    expect(against).toEqual(['only its timing ties the change to the trouble']);
    expect(confidence).toBeLessThan(0.75);
  });

  it("gives a crashed run's last words before the state of its pods", () => {
    const [, , sign] = first([released('1m'), ...crashing('1m')]).evidence;
    expect(sign.shows).toContain('index out of range');
  });

  it('still has a cause for a service that has no workload', () => {
    expect(first([gone, logs(NO_DB, '50s')]).failureClass).toBe('unreachable-dependency');
  });

  it('names both of two changes that nothing tells apart', () => {
    const { reason } = rank([flags('1m'), released('1m'), ...crashing('1m')], config).abstention;
    expect(reason).toContain('ConfigMap shop/flags was edited');
    expect(reason).toContain('Deployment shop/api was edited');
  });

  it("is sure enough for a critical service of a change that only a caller's log shows", () => {
    const facts = fromWeb([edited('Service/api', '1m', 'spec.selector.app: api -> api2')]);
    expect(first(facts).confidence).toBeGreaterThanOrEqual(0.75);
  });

  it('explains a broken reference that no change accounts for, and clears a release that only met it', () => {
    const missing = [
      pod('misconfigured', '1m', { says: 'secret "key" not found' }),
      broken('Deployment/api', 'containers[app].env[KEY].valueFrom.secretKeyRef', 'Secret/key'),
    ];
    for (const facts of [missing, [released('1m'), ...missing]])
      expect(first(facts)).toMatchObject({
        failureClass: 'broken-reference',
        target: { kind: 'Secret', name: 'key' },
      });
    expect(blamed([rolled('1m', 'containers[app].env[KEY]: - -> key'), ...missing])).toBe(
      'bad-deploy Deployment/api@1m containers[app].env[KEY]',
    );
  });

  it('suspects a Secret that it cannot see only if pods were refused from their start', () => {
    const denied = [blindTo('Secret/key'), logs('request to db failed: HTTP 401', '55s')];
    expect(first([rolled('1m'), ...denied])).toMatchObject({
      target: { kind: 'Secret', name: 'key' },
      change: undefined,
      against: ['Pullcord cannot see whether that Secret changed'],
    });
    for (const well of [[started('40m')], [started('90s'), served('90s', '55s')]])
      expect(first([...well, ...denied]).target.kind).toBe('Deployment');
  });

  it('keeps its symptom where the catalog has no class for the guilty change', () => {
    const failureClasses = config.failureClasses.filter(({ name }) => name !== 'bad-change');
    const facts = [
      edited('Secret/key', '3m', AT_START),
      ...crashing('1m', 'fatal: authentication failed'),
    ];
    expect(first(facts).failureClass).toBe('bad-change');
    expect(rank(facts, { ...config, failureClasses }).hypotheses[0].failureClass).toBe(
      'crash-loop',
    );
  });

  it('names a guilty change that the catalog has no class for, where nothing else is known', () => {
    const failureClasses = config.failureClasses.filter(({ name }) => name !== 'bad-change');
    const facts = [deleted('RoleBinding/leases', '1m'), logs(FORBIDDEN, '50s')];
    expect(rank(facts, { ...config, failureClasses }).abstention.reason).toMatch(
      /^RoleBinding shop.leases was deleted.*pullcord upgrade/,
    );
  });
});
