import { describe, expect, it } from 'vitest';
import { edgesOf } from '../../../src/core/config/graph.ts';
import { configWith, problemsWith } from '../../support/config-files.ts';

const FILE = 'catalogs/services.yaml';
const entity = (metadata, spec = '', kind = 'Component') =>
  `apiVersion: backstage.io/v1alpha1\nkind: ${kind}\nmetadata: { ${metadata} }\nspec: { ${spec} }\n`;
const file = (...entities) => ({ [FILE]: entities.join('---\n') });
const inNamespace = (name) => `backstage.io/kubernetes-namespace: ${name}`;

describe('Backstage entities', () => {
  it('become services, with whatever Pullcord does not use ignored', () => {
    const annotations = `pullcord/workload: StatefulSet/cart-v2, ${inNamespace('shop')}, x/y: 1`;
    const { services } = configWith(
      file(
        entity(
          `name: cart, tags: [go], labels: { pullcord/tier: standard }, annotations: { ${annotations} }`,
          'type: service, owner: group:default/pay, dependsOn: [component:default/Stock, resource:db]',
        ),
        entity('name: stock, labels: null', 'dependsOn: null, dependencyOf: [component:cart, web]'),
        entity('name: cart', 'definition: { $text: ./api.yaml }', 'API'),
      ),
    );
    expect(services).toEqual([
      {
        name: 'cart',
        tier: 'standard',
        owner: 'group:default/pay',
        workload: { kind: 'StatefulSet', name: 'cart-v2', namespace: 'shop' },
        dependsOn: ['stock', 'db'],
      },
      { name: 'stock', workload: { name: 'stock' }, dependsOn: [] },
      { name: 'web', workload: { name: 'web' }, dependsOn: ['stock'] },
    ]);
  });

  it.each([
    ['labels: { pullcord/teir: a }', 'unknown key "pullcord/teir". Did you mean "pullcord/tier"?'],
    [
      'annotations: { pullcord/tier: a }',
      'misplaced key "pullcord/tier". Move it under "metadata.labels"',
    ],
    ['labels: { pullcord/tier: gold }', 'tier "gold" is not covered by policies/default.yaml'],
    ['annotations: { pullcord/workload: Job/a }', '"pullcord/workload" cannot be "Job/a". Write'],
  ])('are refused for %s', (metadata, told) => {
    expect(problemsWith(file(entity(`name: cart, ${metadata}`)))).toEqual([
      expect.stringContaining(`${FILE}:3: ${told}`),
    ]);
  });

  const calls = (...entities) =>
    edgesOf(configWith(file(...entities))).map(({ from, to }) => `${from} > ${to}`);

  it('call whoever provides an API that they consume, however the reference is written', () => {
    expect(
      calls(
        entity('name: web', 'consumesApis: [API:Default/Orders-API, { name: tax }, Stripe]'),
        entity('name: app', 'dependsOn: [api:orders-api, system:shop]'),
        entity('name: orders', 'providesApis: orders-api, consumesApis: [orders-api]'),
        entity('name: vat', 'providesApis: [default/tax]', 'component'),
        entity('name: orders-api', 'type: openapi', 'API'),
      ),
    ).toEqual(['web > orders', 'web > vat', 'web > stripe', 'app > orders']);
  });

  it('reach through Resources, and keep one apart from the Component of its name', () => {
    expect(
      calls(
        entity('name: cart', 'dependsOn: [Resource:cart]'),
        entity('name: cart', 'dependsOn: [resource:disk]', 'Resource'),
        entity('name: queue', 'dependencyOf: [component:CART]', 'Resource'),
      ),
    ).toEqual(['cart > cart.resource', 'cart > queue', 'cart.resource > disk']);
  });

  it('may share a name across Backstage namespaces, where a reference means its own first', () => {
    const api = (team) =>
      entity(`name: api, namespace: ${team}, annotations: { ${inNamespace(team)} }`);
    expect(
      calls(api('a'), api('b'), entity('name: web, namespace: b', 'dependsOn: [api, A/api]')),
    ).toEqual(['web > api.b', 'web > api.a']);
  });

  it('outrank a listed edge, and an ignored edge is no edge', () => {
    const edges = `edges:
  - { from: Web, to: cart, source: env }
  - { from: web, to: db, source: incidents }
  - { from: web, to: db, source: args }
  - { from: web, to: mail, source: env, ignore: true }\n`;
    expect(edgesOf(configWith(file(entity('name: web', 'dependsOn: [cart]'), edges)))).toEqual([
      { from: 'web', to: 'cart', source: 'declared', confidence: 1 },
      { from: 'web', to: 'db', source: 'args', confidence: 0.8 },
    ]);
  });

  it('may not share a name', () => {
    expect(problemsWith(file(entity('name: cart'), entity('name: Cart')))).toEqual([
      expect.stringContaining(`${FILE}:8: service "Cart" is already declared at ${FILE}:3`),
    ]);
  });

  it('may claim workloads of one name only in different namespaces', () => {
    const claim = (name, more) =>
      entity(`name: ${name}, annotations: { pullcord/workload: api, ${more} }`);
    const first = claim('a', inNamespace('one'));
    expect(problemsWith(file(first, claim('b', inNamespace('two'))))).toEqual([]);
    expect(problemsWith(file(first, claim('b', '')))).toEqual([
      expect.stringContaining(`${FILE}:8: workload "api" already belongs to service "a"`),
    ]);
  });
});
