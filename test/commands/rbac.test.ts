import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { rbac } from '../../src/commands/rbac.ts';
import { loadConfig } from '../../src/core/config/load.ts';
import {
  describePermission,
  permissionsNeeded,
  toRoles,
} from '../../src/core/config/permissions.ts';
import { shopFiles } from '../support/world.ts';

const environments = {
  production: { namespaces: ['shop', 'no'], controlNamespace: 'ops', context: 'east' },
  staging: {},
};
const load = (files) => loadConfig(new Map(Object.entries(files)));
const rules = load(shopFiles({ settings: { environments } }));
const production = (options) => rbac(rules, { environment: 'production', ...options });

/** Everything that a role allows, as the API server reads it. */
const granted = ({ rules }) =>
  rules.flatMap(({ apiGroups: [group], resources, verbs, resourceNames: [name] = [] }) =>
    resources.flatMap((resource) =>
      verbs.map((verb) => describePermission({ group, resource, verb, name })),
    ),
  );

describe('pullcord rbac', () => {
  it('writes rules that grant the permissions and nothing more', () => {
    const permission = fc.record({
      group: fc.constantFrom('', 'apps'),
      resource: fc.constantFrom('pods', 'pods/log', 'deployments'),
      verb: fc.constantFrom('get', 'list', 'patch'),
      name: fc.constantFrom(undefined, 'one', 'two'),
    });
    const property = fc.property(fc.array(permission), (permissions) => {
      const roles = toRoles(permissions, { namespaces: ['shop'] });
      expect(roles.flatMap(granted).sort()).toEqual(
        [...new Set(permissions.map(describePermission))].sort(),
      );
    });
    fc.assert(property, { seed: 1 });
  });

  it('binds one account in each watched namespace, and the Lease in the control namespace', () => {
    const { items } = parse(production({ lease: true }).text, { version: '1.1' });
    const roleIn = (namespace) =>
      items.find(({ kind, metadata }) => kind === 'Role' && metadata.namespace === namespace);
    const { read, write, journal } = permissionsNeeded(rules.config);
    const watched = [...read, ...write, ...journal]
      .filter(({ scope }) => !scope)
      .map(describePermission);
    for (const namespace of ['shop', 'no'])
      expect(new Set(granted(roleIn(namespace)))).toEqual(new Set(watched));
    expect(granted(roleIn('ops'))).toEqual([
      'get configmaps/pullcord-kill-switch',
      'create leases.coordination.k8s.io',
      'get leases.coordination.k8s.io/pullcord-production',
      'update leases.coordination.k8s.io/pullcord-production',
    ]);
    expect(items.find(({ kind }) => kind === 'RoleBinding').subjects).toEqual([
      { kind: 'ServiceAccount', namespace: 'ops', name: 'pullcord-production' },
    ]);
  });

  it('needs a ClusterRole where every namespace is watched', () => {
    const { items } = rbac(rules, { environment: 'staging' }).data;
    expect(items.map(({ kind }) => kind)).toEqual([
      'ClusterRole',
      'ClusterRoleBinding',
      'Role',
      'RoleBinding',
    ]);
  });

  it("grants the journal's watches of Secrets and of cluster-wide kinds only where they are asked for", () => {
    const watches = (journal, options) =>
      rbac(load(shopFiles({ settings: { environments, journal } })), {
        ...{ environment: 'production', values: true, ...options },
      }).data.rbac.roles.flatMap(granted);
    const usual = watches({});
    expect(usual).toEqual(expect.arrayContaining(['list configmaps', 'watch configmaps']));
    expect(usual.filter((each) => /secrets|nodes|namespaces/.test(each))).toEqual([]);
    expect(new Set(watches({ secrets: true }).filter((each) => each.includes('secrets')))).toEqual(
      new Set(['list secrets', 'watch secrets']),
    );
    expect(watches({ clusterWide: true })).toContain('watch namespaces');
    expect(watches({}, { environment: 'staging' })).toContain('watch namespaces');
    expect(watches({}, { environment: 'staging' })).not.toContain('list secrets');
    expect(watches({}, { only: ['propose'] })).not.toContain('watch configmaps');
  });

  it('lets the half that does not reconcile only read', () => {
    const valuesFor = (only) => production({ only, values: true }).data;
    const writes = (only) =>
      valuesFor(only)
        .rbac.roles.flatMap(granted)
        .filter(
          (permission) => !/^(get|list|watch) /.test(permission) || permission.includes('exec'),
        );
    expect(writes(['detect', 'reason', 'propose', 'review'])).toEqual([]);
    expect(writes(['reconcile'])).toContain('patch deployments.apps');
    expect(valuesFor(['reason'])).toMatchObject({ only: ['reason'], context: 'east' });
  });

  it('says what is wrong with its input', () => {
    expect(() => rbac(rules, {})).toThrow('--environment: production, staging');
    expect(() => production({ account: 'pullcord' })).toThrow('NAMESPACE/NAME');
    expect(() => rbac(load({}), { environment: 'production' })).toThrow('pullcord.yaml:1');
  });
});
