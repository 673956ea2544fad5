import { readFileSync } from 'node:fs';
import { stringify } from 'yaml';

const SCALE = { verb: 'scale', by: 2 };
const RESTART = { verb: 'restart' };
const SET_ENV = { verb: 'setEnv', name: 'MODE', value: 'lean' };
const SET_CONFIG = { verb: 'setConfig', configMap: 'settings', key: 'mode', value: 'lean' };
const DRAIN = { verb: 'exec', argv: ['drain'], reverse: ['undrain'], timeout: '10s' };
const FLUSH = { verb: 'exec', argv: ['flush'], timeout: '10s' };

const BRIEFLY = { window: '30s', sustain: '20s' };

/** The service that Argo CD owns, along with the ConfigMap `settings`. */
export const IN_GIT = 'cart';

/** A service that calls no other, and that nothing breaks in this run. */
export const bystanderOf = ({ services }) =>
  ['search', 'catalog', 'payments'].find((name) => !services.includes(name));

function forOverload(name, target, steps, fields = {}) {
  return {
    ...{ name, target, steps, description: 'Relieves an overload.', blast: 'low' },
    ...{ failureClasses: ['overload'], tiers: ['standard'] },
    success: { query: 'saturation', below: 0.7, ...BRIEFLY },
    ...fields,
  };
}

const query = (name, metric) => ({
  ...{ name, description: `The service's ${name}.`, unit: 'ratio' },
  promql: `${metric}{service="{{service}}"}`,
});

/** Each service has a fix of its own shape. After a miss, the next one that fits is proposed. */
const CATALOG = stringify(
  {
    queries: [query('error-rate', 'shop_error_ratio'), query('saturation', 'shop_saturation')],
    failureClasses: [
      {
        ...{ name: 'bad-deploy', description: 'A release broke the service.' },
        requires: [{ workload: 'recent-rollout' }, { query: 'error-rate', above: 0.05 }],
      },
      {
        ...{ name: 'overload', description: 'It has more work than it can take.' },
        requires: [{ query: 'saturation', above: 0.9 }],
        supports: [{ workload: 'healthy' }],
      },
    ],
    actions: [
      forOverload('lean', 'search', [SET_ENV, SCALE, RESTART]),
      forOverload('reconfigure', IN_GIT, [SET_CONFIG, RESTART, SCALE]),
      forOverload('drain', 'payments', [SET_ENV, DRAIN, SCALE]),
      forOverload('flush', 'checkout', [SCALE, FLUSH]),
      forOverload('borrow', 'frontend', [SCALE], { expiresAfter: '1m' }),
      forOverload('shed', 'catalog', [DRAIN]),
      forOverload('scale-up', undefined, [SCALE]),
      forOverload('roll-back', undefined, [{ verb: 'rollback' }], {
        description: 'Returns to the previous release.',
        failureClasses: ['bad-deploy'],
        success: { query: 'error-rate', below: 0.01, ...BRIEFLY },
        onMiss: 'stay',
      }),
    ],
    manifests: [{ service: IN_GIT, repository: 'manifests', path: 'app', syncWithin: '40s' }],
  },
  { aliasDuplicateObjects: false },
);

const ofChange = (name, sign) => ({
  ...{ name, description: 'A change broke the service.', requires: [sign] },
  supports: [
    { query: 'error-rate', above: 0.05 },
    { workload: 'crash-looping' },
    { workload: 'misconfigured' },
    { log: 'own-errors' },
  ],
});

/** For the runs in which a change does the harm, and undoing it is the only fix. */
const CATALOG_OF_CHANGES = stringify({
  queries: [query('error-rate', 'shop_error_ratio')],
  failureClasses: [
    ofChange('bad-deploy', { workload: 'recent-rollout' }),
    ofChange('config-error', { change: 'config' }),
    ofChange('bad-change', { change: 'other' }),
  ],
  actions: [
    {
      ...{ name: 'restore', description: 'Undoes the change.', blast: 'high', tiers: ['standard'] },
      failureClasses: ['bad-deploy', 'config-error', 'bad-change'],
      steps: [{ verb: 'restore', kinds: ['Deployment', 'ConfigMap'] }],
      success: { query: 'error-rate', below: 0.01, ...BRIEFLY },
    },
  ],
});

/** For the runs with a person. As in the starter's catalog, a rollback or a restore that misses stays. */
function catalogForPerson(success) {
  const fix = (name, failureClasses, step, fields) => ({
    ...{ name, failureClasses, steps: [step], description: 'Mends it.', blast: 'medium' },
    ...{ tiers: ['standard'], success: { ...success, ...BRIEFLY, window: '1m' }, ...fields },
  });
  const restore = { verb: 'restore', kinds: ['Deployment', 'ConfigMap'] };
  return stringify(
    {
      queries: [query('error-rate', 'shop_error_ratio')],
      actions: [
        fix('roll-back', ['bad-deploy'], { verb: 'rollback' }, { onMiss: 'stay' }),
        fix('restore', ['bad-deploy', 'config-error', 'bad-change'], restore, { onMiss: 'stay' }),
        fix('scale-up', ['overload'], SCALE),
      ],
    },
    { aliasDuplicateObjects: false },
  );
}

const STARTER_CLASSES = readFileSync(
  new URL('../../catalogs/failure-classes.yaml', import.meta.url),
  'utf8',
);

/** The alert that never ends. */
export const NOISE = 'CertificateAgeing';

export const JOURNAL_KEY = 'shared by the replicas';
export const POLICY = 'policies/default.yaml';
export const KILL_SWITCH = 'policies/kill-switch.yaml';
export const FREEZE = 'freezes: [{ name: all, cron: 0 0 * * *, for: 24h, timeZone: UTC }]\n';

export const rulesFiles = (live, modelSteps, isOfChanges) => ({
  'pullcord.yaml': `environments:
  production: { namespaces: [shop] }
defaultTier: standard
detection: { groupWait: 5s, settle: 20s }
${modelSteps ? `models: { diagnose: { provider: gemini }, limits: { day: { steps: ${modelSteps} } } }` : ''}
`,
  'catalogs/shop.yaml': isOfChanges ? CATALOG_OF_CHANGES : CATALOG,
  [KILL_SWITCH]: 'engaged: false\n',
  [POLICY]: `live: { ${live ? 'production: all' : ''} }
tiers: { standard: { floor: 0.5 } }
singleOperator: true
expiry: 3m
`,
});

export const rulesForPerson = (random) => ({
  'pullcord.yaml': `environments:
  production: { namespaces: [shop], alertmanager: 'http://alertmanager.invalid' }
defaultTier: standard
detection: { groupWait: 5s, settle: 20s }
notifications: { routes: [{ name: pager, type: webhook }] }
`,
  'catalogs/classes.yaml': STARTER_CLASSES,
  'catalogs/shop.yaml': catalogForPerson(
    random.pick([{ workload: 'healthy' }, { query: 'error-rate', below: 0.01 }]),
  ),
  [KILL_SWITCH]: 'engaged: false\n',
  [POLICY]: `live: { production: all }
tiers: { standard: { floor: 0.5 } }
singleOperator: true
expiry: ${random.pick(['3m', '2h', '2h'])}
`,
});

export const MANIFESTS = {
  'app/cart.yaml': `apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  replicas: 2 # enough, usually
`,
  'app/settings.yaml': 'kind: ConfigMap\nmetadata: { name: settings }\ndata:\n  mode: full\n',
};
