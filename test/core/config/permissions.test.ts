import { expect, it } from 'vitest';
import { loadConfig } from '../../../src/core/config/load.ts';
import { describePermission, permissionsNeeded } from '../../../src/core/config/permissions.ts';
import { ACTION, configWith } from '../../support/config-files.ts';
import released from '../api/v1/released/configs.json';

const permissionsWith = (actions) =>
  permissionsNeeded(configWith({ 'catalogs/actions.yaml': actions }));

it('asks to write only what the verbs in the catalog write, each permission once', () => {
  const restarts = ACTION.replace('by: $add }', 'by: $add }\n      - { verb: restart }');
  const scaling = [
    'patch deployments.apps',
    'patch statefulsets.apps',
    'patch horizontalpodautoscalers.autoscaling',
  ];
  expect(permissionsWith('actions: []').write.map(describePermission)).toEqual([]);
  expect(permissionsWith(ACTION).write.map(describePermission)).toEqual(scaling);
  expect(permissionsWith(restarts).write.map(describePermission)).toEqual([
    ...scaling,
    'patch daemonsets.apps',
  ]);
});

it('asks for the rights of an action only in its environments', () => {
  const config = configWith({
    'pullcord.yaml': 'environments: { production: {}, staging: {} }\ndefaultTier: standard',
    'catalogs/actions.yaml': `${ACTION}    environments: [staging]\n`,
  });
  expect(permissionsNeeded(config, 'production').write).toEqual([]);
  expect(permissionsNeeded(config, 'staging').write).toHaveLength(3);
});

it('needs no more for the released starter than that release granted', () => {
  const { config } = loadConfig(new Map(Object.entries(released.starter)));
  const { read, write } = permissionsNeeded(config, 'production');
  const workloads = 'deployments statefulsets daemonsets';
  const common = `${workloads} pods replicasets horizontalpodautoscalers cronjobs jobs`;
  const granted = {
    get: `${common} configmaps pods/log`,
    list: `${common} controllerrevisions events rollouts poddisruptionbudgets resourcequotas services ingresses httproutes ingressroutes nodes`,
    watch: `${workloads} pods nodes`,
    patch: `${workloads} horizontalpodautoscalers`,
  };
  const isGranted = ({ verb, resource }) => granted[verb]?.split(' ').includes(resource);
  expect([...read, ...write].filter((each) => !isGranted(each))).toEqual([]);
});

it('reads without writing, and never reads a Secret', () => {
  const { read } = permissionsWith(ACTION);
  expect(new Set(read.map(({ verb }) => verb))).toEqual(new Set(['get', 'list', 'watch']));
  expect(read.map(({ resource }) => resource)).not.toContain('secrets');
});
