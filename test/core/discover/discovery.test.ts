import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { DAY, MINUTE } from '../../../src/core/base/time.ts';
import { discover } from '../../../src/core/discover/draft.ts';
import { objectsIn, parseManifests } from '../../../src/core/discover/objects.ts';
import { planInGit } from '../../../src/core/edit/manifests/plan.ts';
import { draftDocuments } from '../../../src/present/discovery.ts';
import { configWith, loadWith } from '../../support/config-files.ts';
import { configMap, served, service, workload } from '../../support/kubernetes-objects.ts';

const NOTHING = { services: [], edges: [], ties: [], manifests: [] };
const found = (objects, more = {}) =>
  discover({ objects: objectsIn(objects), incidents: [], known: NOTHING, ...more });
const calls = (objects) => found(objects).edges.map(({ from, to }) => `${from} > ${to}`);
const written = (discovery) => draftDocuments(discovery.draft).join('');

const SHOP = [...served('cart'), ...served('db'), ...served('mail', { namespace: 'post' })];
const callees = (options, ...more) =>
  found([...SHOP, workload('web', options), ...more])
    .edges.map(({ to }) => to)
    .join(' ');

describe('an address', () => {
  // prettier-ignore
  it.each([
    ['X', 'cart:80', 'cart'],
    ['X', 'http://cart/v1?user=a@b.example', 'cart'],
    ['X', 'dns:///cart:80', 'cart'],
    ['X', 'mail.post:25', 'mail'],
    ['X', 'MAIL.post.svc.cluster.local.', 'mail'],
    ['X', 'jdbc:postgresql://db:5432/cart?ssl=true', 'db'],
    ['X', 'mongodb://cart:p/a,s@s@db-0.db:27017,db-1.db.shop:27017/cart', 'db'],
    ['X', 'amqp://u:p@cart,amqp://u:p@db', 'cart db'],
    ['X', 'Host=db;Username=cart;Password=cart:80', 'db'],
    ['JAVA_OPTS', '-Xmx1g -Dspring.redisHost=db -Dname=cart', 'db'],
    ['DSN', 'cart:secret@tcp(db:3306)/cart', 'db'],
    ['DB_HOST', 'db', 'db'],
    ['SMTP_HOSTNAME', 'mail.post', 'mail'],
    ['BOOTSTRAP_SERVERS', 'cart:9092, db:9092', 'cart db'],
    ['URL', 'http://$(CART_SERVICE_HOST):$(CART_SERVICE_PORT)', 'cart'],
    ['SEARCH_ADDR', 'search:80', 'search'],
    ['POSTGRES_DB', 'cart', ''],
    ['X', '$(CART_SERVICE_HOST):$(CART_SERVICE_PORT)', 'cart'],
    ['X', 'Server=tcp:db,1433;Database=cart', 'db'],
    ['X', 'Data Source=db;Initial Catalog=cart', 'db'],
    ['X', 'redis-server --replicaof db 6379', 'db'],
    ['DB_PRIMARY', 'db', 'db'],
    ['CART_SERVICE_NAME', 'cart', 'cart'],
    ['SERVICE_NAME', 'cart', ''],
    ['RABBITMQ_VHOST', 'cart', ''],
    ['PUBLIC_URL', 'http://cart', ''],
    ['TOPIC', 'cart.shop', ''],
    ['SIDECAR', 'db:16', ''],
    ['DD_SERVICE', 'cart', ''],
    ['NO_PROXY', 'cart:80,db.shop.svc', ''],
    ['CORS_ALLOWED_ORIGINS', 'http://cart', ''],
    ['MAIL_HOST', 'mail', ''],
    ['DB_HOST', 'changeme', ''],
    ['API_URL', 'https://cart.example.com/db:80', ''],
    ['BUCKET_URL', 's3://cart/db', ''],
    ['SELF_URL', 'http://web:80,localhost:80,10.0.0.1:80,https://kubernetes.default.svc', ''],
  ])('in %s=%s calls "%s"', (name, value, expected) => {
    expect(callees({ env: { [name]: value } })).toBe(expected);
  });

  it('is put together from other variables, a ConfigMap and the namespace', () => {
    const env = [
      { name: 'A', valueFrom: { configMapKeyRef: { name: 'names', key: 'a' } } },
      { name: 'NS', valueFrom: { fieldRef: { fieldPath: 'metadata.namespace' } } },
      { name: 'PW', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } },
      { name: 'X', value: 'redis://:$(PW)@$(A).$(NS).svc:$(PORT)' },
    ];
    const names = configMap('names', { a: 'db', UNUSED_URL: 'http://cart' });
    expect(callees({ container: { env } }, names)).toBe('db');
  });

  it('is found in a command line and in a mounted file, but not in a comment', () => {
    const args = ['--db-host', 'db', '--name', 'cart'];
    expect(callees({ container: { args } })).toBe('db');
    expect(callees({ container: { command: ['sh', '-c', 'nc -z -w 2 db 80'] } })).toBe('db');
    const pod = { volumes: [{ name: 'c', configMap: { name: 'c' } }] };
    const file = (text) => callees({ pod }, configMap('c', { 'app.conf': text }));
    expect(file('# proxy_pass http://db;\nproxy_pass http://cart;\nproxy_pass http://pool;')).toBe(
      'cart',
    );
    expect(file('name: cart\nstore:\n  hosts:\n    - db\n    - mail.post\n')).toBe('db mail');
    expect(file('upstream cart {\n  server db:80;\n}\nproxy_pass http://cart;')).toBe('db');
    expect(file('{"user":"cart","host":"db"}')).toBe('db');
  });

  it('leads to whatever the Service selects, and never to a peer', () => {
    const version = (name, env) => workload(name, { labels: { app: 'reviews' }, env });
    expect(
      calls([
        version('reviews-v1', { PEERS_URL: 'http://reviews' }),
        version('reviews-v2'),
        service('reviews'),
        service('old', { spec: { externalName: 'reviews.shop.svc.cluster.local' } }),
        service('rds', { spec: { externalName: 'x.example.com' } }),
        workload('web', { env: { A_HOST: 'old', B_HOST: 'rds' } }),
      ]),
    ).toEqual(['web > reviews-v1', 'web > reviews-v2', 'web > rds']);
  });

  it("leads to the one StatefulSet whose pod it names, among a headless Service's several", () => {
    const member = (name, env) => workload(name, { labels: { app: 'store' }, env });
    const replica = member('replica', { MASTER_HOST: 'master-0.store.shop.svc' });
    expect(calls([member('master'), replica, service('store')])).toEqual(['replica > master']);
  });

  it('may name a namespace that the manifests leave out, but not a public domain', () => {
    const bare = { namespace: null };
    const web = (value) => workload('web', { ...bare, env: { URL: value } });
    expect(calls([...served('redis', bare), web('redis.prod:6379')])).toEqual(['web > redis']);
    expect(calls([...served('redis', bare), web('https://redis.io')])).toEqual([]);
  });
});

describe('a draft', () => {
  it('keeps Ingresses, shared ConfigMaps and shared nodes apart from calls', () => {
    const sharing = {
      container: { envFrom: [{ configMapRef: { name: 'common' } }] },
      pod: { nodeName: 'node-1' },
    };
    const backend = { service: { name: 'web' } };
    const { edges, draft } = found([
      ...served('web', sharing),
      workload('job', sharing),
      ...served('db'),
      configMap('common', { DB_ADDR: 'db:80' }),
      {
        kind: 'Ingress',
        metadata: { name: 'www', namespace: 'shop' },
        spec: { rules: [{ http: { paths: [{ backend }] } }] },
      },
    ]);
    expect(edges.map(({ from, to, source }) => [from, to, source])).toEqual([
      ['job', 'db', 'shared-config'],
      ['web', 'db', 'shared-config'],
    ]);
    expect(draft.ties.map((tie) => Object.values(tie).join(' '))).toEqual([
      'web Ingress shop/www',
      'job ConfigMap shop/common',
      'web ConfigMap shop/common',
      'job Node node-1',
      'web Node node-1',
    ]);
  });

  it('uses the names that people gave, and tells namesakes apart', () => {
    const known = configWith({
      'catalogs/mine.yaml': `{ apiVersion: backstage.io/v1alpha1, kind: Component,
  metadata: { name: Basket, annotations: { pullcord/workload: cart } } }`,
    });
    const web = (namespace) => workload('web', { namespace, env: { A: 'cart.shop:80' } });
    const { draft } = found([...served('cart'), web('a'), web('b')], { known });
    expect(draft.services.map(({ name }) => name)).toEqual(['web.a', 'web.b']);
    expect(draft.edges.map(({ to }) => to)).toEqual(['Basket', 'Basket']);
  });

  it('is valid and complete, whatever the workloads are called', () => {
    const one = fc.record({
      name: fc.constantFrom('a', 'b', 'a.x', 'true', '123', '1e3'),
      namespace: fc.constantFrom(null, 'x', 'default', '007'),
      kind: fc.constantFrom('Deployment', 'StatefulSet', 'Rollout'),
      callee: fc.constantFrom('a:80', 'b.x:80', 'c:80', 'a.y.svc:80'),
    });
    const property = fc.property(fc.array(one, { minLength: 1, maxLength: 6 }), (items) => {
      const objects = items.flatMap(({ name, callee, ...rest }) =>
        served(name, { ...rest, env: { X_ADDR: callee } }),
      );
      const loaded = loadWith({ 'catalogs/discovered.yaml': written(found(objects)) });
      expect(loaded.problems).toBeUndefined();
      expect(found(objects, { known: loaded.config }).draft).toEqual(NOTHING);
    });
    fc.assert(property, { seed: 7, numRuns: 40 });
  });

  it('holds no part of a credential', () => {
    const rest = fc.string({ unit: fc.constantFrom(...'a1:/@,;=?# '), maxLength: 8 });
    const property = fc.property(rest, rest, (before, after) => {
      const password = `${before}hunter:22${after}`;
      const env = {
        A_URL: `postgres://hunter:${password}@db:80/x`,
        B_ADDR: `hunter:${password}@db:80`,
        C_PASSWORD: password,
      };
      expect(written(found([...SHOP, workload('web', { env })]))).not.toContain('hunter');
    });
    fc.assert(property, { seed: 7, numRuns: 150 });
  });

  it('takes an edge from incidents only when one service keeps following another', () => {
    const incident = (name, startedAt) => {
      const signals = [{ startedAt, severity: 'warning' }];
      const opening = { at: startedAt, environment: 'production', service: { name }, signals };
      return { opening, signals, events: [], attempts: [] };
    };
    const days = (count, ...names) =>
      Array.from({ length: count }, (_, day) =>
        names.map((name, index) => incident(name, day * DAY + index * MINUTE)),
      ).flat();
    const mined = (incidents) => found(SHOP, { incidents }).edges;
    expect(mined(days(3, 'db', 'cart'))).toEqual([
      { from: 'cart', to: 'db', source: 'incidents', via: 'followed it in 3 of 3 incidents' },
    ]);
    expect(mined(days(2, 'db', 'cart'))).toEqual([]);
    expect(mined([...days(3, 'db', 'cart'), ...days(8, 'db').slice(3)])).toEqual([]);
    expect(mined(days(3, 'a', 'b', 'c', 'd', 'e'))).toEqual([]);
  });
});

describe('a manifest source', () => {
  const repoURL = 'https://x-access-token:hunter2@github.com/acme/deploy.git';
  const application = (spec) => ({
    kind: 'Application',
    metadata: { name: 'shop', namespace: 'argocd' },
    spec,
  });
  const tracked = workload('cart', {
    metadata: {
      annotations: { 'argocd.argoproj.io/tracking-id': 'shop:apps/Deployment:shop/cart' },
    },
  });
  const base = { service: 'cart', repository: 'acme/deploy' };

  it('comes from an Argo CD Application, without the credential in its address', () => {
    const source = { repoURL, path: './apps/shop/', targetRevision: 'HEAD' };
    expect(found([tracked, workload('other'), application({ source })]).draft.manifests).toEqual([
      { ...base, path: 'apps/shop' },
    ]);
    const sources = [
      {
        repoURL: 'https://charts.example.com',
        chart: 'cart',
        helm: { valueFiles: ['$v/prod/cart.yaml'] },
      },
      { repoURL: 'git@github.com:acme/deploy.git', ref: 'v', targetRevision: 'live' },
    ];
    const { draft, gaps } = found([tracked, application({ sources })], { environment: 'eu' });
    expect(draft.manifests).toEqual([
      { ...base, environment: 'eu', branch: 'live', path: 'prod/cart.yaml', keys: {} },
    ]);
    expect(gaps[0].gap).toContain('"keys"');
  });

  it.each([
    [{ repoURL, path: 'a', targetRevision: 'v1.2.0' }, 'follows a tag'],
    [
      { repoURL: 'https://gitlab.example.com/acme/deploy', path: 'a' },
      'not in a repository on GitHub',
    ],
    [{ repoURL, path: '../a' }, 'not one that Pullcord can use'],
  ])('is left out, with the reason, where a commit could not work', (source, reason) => {
    const { draft, gaps } = found([tracked, application({ source })]);
    expect([draft.manifests, gaps[0].gap]).toEqual([[], expect.stringContaining(reason)]);
  });

  it('comes from a Flux Kustomization, and for a HelmRelease leads to the line to edit', () => {
    const flux = (kind, spec, labels) => ({
      kind,
      metadata: { name: 'apps', namespace: 'flux', labels },
      spec,
    });
    const by = (controller) => ({ [`${controller}.toolkit.fluxcd.io/name`]: 'apps' });
    const release = flux('HelmRelease', { values: { replicaCount: 2 } }, by('kustomize'));
    const discovery = found([
      workload('cart', { metadata: { labels: by('helm') } }),
      workload('web', { metadata: { labels: by('kustomize') } }),
      release,
      flux('Kustomization', { path: './prod', sourceRef: { kind: 'GitRepository', name: 'apps' } }),
      flux('GitRepository', { url: 'ssh://git@github.com/acme/deploy', ref: { branch: 'main' } }),
    ]);
    const [cart, web] = configWith({ 'catalogs/d.yaml': written(discovery) }).manifests;
    expect(web).toMatchObject({ repository: 'acme/deploy', branch: 'main', path: 'prod' });
    const target = { kind: 'Deployment', namespace: 'shop', name: 'cart' };
    const change = { verb: 'scale', target, path: ['spec', 'replicas'], before: 2, after: 3 };
    expect(
      planInGit(new Map([['prod/x.yaml', stringify(release)]]), cart, [change]).files,
    ).toMatchObject([{ file: 'prod/x.yaml', path: ['spec', 'values', 'replicaCount'], after: 3 }]);
  });
});

describe('a file of manifests', () => {
  const names = (text) => parseManifests('x.yaml', text).map(({ name }) => name);

  it('may hold lists, JSON, empty documents and repeated keys, and its Secrets are dropped', () => {
    const secret = { kind: 'Secret', metadata: { name: 's' } };
    const list = JSON.stringify({ kind: 'List', items: [workload('a'), secret] }, null, '\t');
    const typed = 'kind: DeploymentList\r\nitems: [{ metadata: { name: x, name: b } }]';
    expect(names(`\uFEFF${list}\n---\n# Source: none\n---\n${typed}`)).toEqual(['a', 'b']);
  });

  it.each([
    ['kind: A\npassword: "hunter2\n', /^x\.yaml:\d: this is not valid YAML \(missing char\)\.$/],
    ['kind: Service\nmetadata:\n  name: {{ .Release.Name }}\n', /is a template/],
    ['kind: Deployment\nmetadata: {}\n', /x\.yaml:1: this Deployment has no valid name/],
    ['kind: &a [*a]\n', /alias/],
    ['kind: deployment\nmetadata: { name: a }', /kind as Deployment/],
    ['kind: Service\nmetadata: { name: }', /no valid name/],
    ['k\0i\0', /not UTF-8/],
  ])('is refused with the cause, and never quoted', (text, message) => {
    expect(() => names(text)).toThrow(message);
  });
});
