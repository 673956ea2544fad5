import { expect, it } from 'vitest';
import { describePermission, permissionsNeeded } from '../../../src/core/config/permissions.ts';
import { ACTION, configWith } from '../../support/config-files.ts';

const permissionsWith = (actions) =>
  permissionsNeeded(configWith({ 'catalogs/actions.yaml': actions }));

it('asks to write only what the verbs in the catalog write, each permission once', () => {
  const restarts = ACTION.replace('by: $add }', 'by: $add }\n      - { verb: restart }');
  const scaling = [
    'patch deployments.apps',
    'patch statefulsets.apps',
    'patch horizontalpodautoscalers.autoscaling',
  ];
  const killSwitch = 'get configmaps/pullcord-kill-switch';
  expect(permissionsWith('actions: []').write.map(describePermission)).toEqual([killSwitch]);
  expect(permissionsWith(ACTION).write.map(describePermission)).toEqual([...scaling, killSwitch]);
  expect(permissionsWith(restarts).write.map(describePermission)).toEqual([
    ...scaling,
    'patch daemonsets.apps',
    killSwitch,
  ]);
});

it('reads without writing, and never reads a Secret', () => {
  const { read } = permissionsWith(ACTION);
  expect(new Set(read.map(({ verb }) => verb))).toEqual(new Set(['get', 'list', 'watch']));
  expect(read.map(({ resource }) => resource)).not.toContain('secrets');
});
