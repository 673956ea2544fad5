import { beforeAll, expect, it } from 'vitest';
import { z } from 'zod';
import { decodeRecord, encodeRecord } from '../../../src/core/api/v1/codec.ts';
import { Diagnosis } from '../../../src/core/api/v1/diagnosis.ts';
import { Instant } from '../../../src/core/api/v1/fields.ts';
import { WorkloadRef } from '../../../src/core/api/v1/refs.ts';
import { toInstant } from '../../../src/core/base/time.ts';
import { permissionsNeeded } from '../../../src/core/config/permissions.ts';
import { defineSign, defineTool } from '../../../src/core/evidence/definition.ts';
import { TOOLS } from '../../../src/core/evidence/list.ts';
import { callFor } from '../../../src/core/evidence/offers.ts';
import { decodingResults, findData, findObservation } from '../../../src/core/evidence/results.ts';
import { may } from '../../../src/core/kinds/permissions.ts';
import { evidenceBlocks } from '../../../src/present/evidence.ts';
import { markdown } from '../../../src/present/style.ts';
import { describeTools } from '../../../src/stages/reason/model/offers.ts';
import { gist, refOf, stack } from '../../support/reasoning.ts';
import { START } from '../../support/world.ts';

/** All that the new tool's file would hold. */
const volumesTool = defineTool({
  name: 'volumes',
  description: 'The volume claims beside it that are not bound.',
  arguments: WorkloadRef,
  result: z.array(z.strictObject({ name: z.string(), note: z.string(), at: Instant })),
  role: 'live',
  calledFor: 'failing-suspects',
  offered: {},
  permissions: may('list', ['PersistentVolumeClaim']),
  read: async ({ namespace }, { cluster, now }) =>
    (await cluster.list('PersistentVolumeClaim', namespace))
      .filter(({ status }) => status.phase !== 'Bound')
      .map(({ metadata: { name, annotations } }) => ({ name, note: annotations.note, at: now })),
  command: ({ namespace }) => `kubectl get pvc -n ${namespace}`,
  prose: ['note'],
  signs: [
    defineSign({
      name: 'volume',
      value: z.literal('unbound'),
      find: (_value, [seen], { service: { workload } }) =>
        (seen?.data ?? []).map(({ name }) => ({
          handle: seen.handle,
          shows: `${name} is not bound`,
          target: { kind: 'PersistentVolumeClaim', namespace: workload.namespace, name },
        })),
      absence: () => 'every volume claim is bound',
    }),
  ],
  seeAlso: (claims) => claims.map(({ name, note }) => ({ label: 'Volume', name, note })),
});

async function withTheTool(work) {
  TOOLS.push(volumesTool);
  try {
    return await work();
  } finally {
    TOOLS.pop();
  }
}

let config, text;

beforeAll(() =>
  withTheTool(async () => {
    const world = await stack({
      'pullcord.yaml':
        "environments: { production: {} }\ndefaultTier: standard\nredact: ['CUST-\\d+']",
    });
    // The catalog's schema is built when its module loads.
    const { FailureClass } = await import('../../../src/core/config/catalog.ts?again');
    const lost = { name: 'lost-volume', description: 'x', requires: [{ volume: 'unbound' }] };
    config = world.config;
    config.failureClasses = [FailureClass.parse(lost)];
    const annotations = { note: 'for CUST-77, password=hunter2hunter2' };
    world.cluster.put('PersistentVolumeClaim', {
      metadata: { name: 'data', namespace: 'shop', annotations },
      status: { phase: 'Lost' },
    });
    const answer = await (await world.on('api')).ask();
    const about = { at: START, basis: 'a'.repeat(40), eventsSeen: 0, reasoner: 'built-in' };
    text = encodeRecord(Diagnosis, { ...about, ...answer });
  }),
);

const open = (record = text) => decodeRecord(Diagnosis, 'diagnosis.yaml', record);
const shown = (diagnosis) => evidenceBlocks(diagnosis, markdown).join('\n');

it('takes a new tool from one definition to a diagnosis, RBAC and the lists for models', () =>
  withTheTool(async () => {
    const diagnosis = open();
    expect(gist(diagnosis)).toBe('lost-volume in api: no action');
    expect(diagnosis.hypotheses[0].target).toMatchObject({
      kind: 'PersistentVolumeClaim',
      name: 'data',
    });
    expect(text).toContain(`at: ${toInstant(START)}`);
    expect(text).not.toMatch(/CUST-77|hunter2/);
    expect(findData(diagnosis.observations, 'volumes', refOf('api'))).toMatchObject([
      { at: START },
    ]);
    const printed = JSON.parse(JSON.stringify(diagnosis, decodingResults)).observations;
    expect(printed.find(({ tool }) => tool === 'volumes').result.data[0].at).toBe(START);
    expect(shown(diagnosis)).toContain('Volume: `data`');

    expect(permissionsNeeded(config).read).toContainEqual(volumesTool.permissions[0]);
    expect(await describeTools(config)).toContain(`- volumes(service): ${volumesTool.description}`);
    const services = [{ name: 'api', workload: refOf('api') }];
    expect(callFor('volumes', { service: 'api' }, services, config).args).toEqual(refOf('api'));
  }));

it('opens, shows and cites that diagnosis in a version that lacks the tool', () => {
  expect(shown(open())).toContain('data is not bound\n  `kubectl get pvc -n shop`');
  expect(shown(open())).not.toContain('Volume:');
});

it('passes over fields, pod problems and decline codes that a later version added', () => {
  const later = open(
    text
      .replace('code: no-action', 'code: out-of-hours')
      .replace('problems: []', 'problems: [{ problem: evicted, pods: 1, example: a, zone: b }]'),
  );
  expect(later.declined.code).toBe('out-of-hours');
  expect(findData(later.observations, 'workload', refOf('api')).problems).toEqual([
    { problem: 'evicted', pods: 1, example: 'a' },
  ]);
});

it('takes a result that it cannot read for a failed source (promise 9)', () => {
  const { observations } = open(text.replace('problems: []', 'problems: none'));
  expect(findObservation(observations, 'workload', refOf('api')).result.status).toBe('failed');
});
