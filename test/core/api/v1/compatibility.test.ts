import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { z } from 'zod';
import { audit } from '../../../../src/commands/audit/audit.ts';
import { show } from '../../../../src/commands/show.ts';
import { decodeRecord, encodeRecord } from '../../../../src/core/api/v1/codec.ts';
import { Diagnosis } from '../../../../src/core/api/v1/diagnosis.ts';
import * as executions from '../../../../src/core/api/v1/execution.ts';
import * as incidents from '../../../../src/core/api/v1/incident.ts';
import { Disturbed } from '../../../../src/core/api/v1/prediction.ts';
import { Proposal } from '../../../../src/core/api/v1/proposal.ts';
import * as resolutions from '../../../../src/core/api/v1/resolution.ts';
import { toolNamed } from '../../../../src/core/evidence/list.ts';
import { abstained } from '../../../../src/core/incident/cause.ts';
import { commitFiles, localWorld } from '../../../support/world.ts';

/** The JSON Schema of each record, as version 0.1.0 had it. */
const RELEASED = JSON.parse(readFileSync(new URL('released/shapes.json', import.meta.url), 'utf8'));
const TODAY = { ...incidents, ...executions, ...resolutions, Diagnosis, Proposal };

const INCIDENT = 'incidents/2026/03/10/cart-3f9a1c';
const TEXTS = ['5m', 'a'.repeat(40), INCIDENT, `${INCIDENT}/1`];

/** Values that fit a JSON Schema. Free text is always a duration, which is a name too. */
function valuesOf({ $ref, ...schema }) {
  const { type, anyOf = schema.oneOf, properties, pattern = '' } = schema;
  if ($ref) return valuesOf({ ...RELEASED.$defs[$ref.split('/').at(-1)], ...schema });
  if (schema.enum ?? 'const' in schema) return fc.constantFrom(...(schema.enum ?? [schema.const]));
  if (Array.isArray(type))
    return fc.oneof(...type.map((one) => valuesOf({ ...schema, type: one })));
  // Only JSON itself has so many forms, and it would go on for ever.
  if (anyOf)
    return fc.oneof(...(schema.anyOf?.length > 4 ? anyOf.slice(0, 4) : anyOf).map(valuesOf));
  if (properties) {
    const fields = Object.entries(properties).map(([key, field]) => [key, valuesOf(field)]);
    return fc.record(Object.fromEntries(fields), { requiredKeys: schema.required ?? [] });
  }
  if (type === 'object') return fc.record({ key: valuesOf(schema.additionalProperties) });
  if (type === 'array') return fc.array(valuesOf(schema.items), { minLength: 1, maxLength: 3 });
  if (schema.format === 'date-time') return fc.constant('2026-03-10T12:00:00.500Z');
  if (type === 'string') return fc.constant(TEXTS.find((text) => new RegExp(pattern).test(text)));
  return fc.constant({ boolean: true, null: null, number: 0.5, integer: 1 }[type]);
}

it.each(Object.entries(RELEASED.properties))('opens whole any released %s', (name, shape) => {
  fc.assert(
    fc.property(valuesOf(shape), (fields) => {
      const stored = { version: 1, ...fields };
      const record = decodeRecord(TODAY[name], name, JSON.stringify(stored));
      expect(parse(encodeRecord(TODAY[name], record))).toEqual(stored);
      for (const observation of record.observations ?? []) {
        const tool = toolNamed(observation.tool);
        const { status, data } = observation.result;
        if (status === 'ok') expect(z.encode(tool.result, tool.result.parse(data))).toEqual(data);
      }
    }),
    { numRuns: name === 'Diagnosis' ? 120 : 25 },
  );
});

describe('what a later version adds', () => {
  const at = '2026-03-10T12:00:00Z';
  const by = { id: '1', login: 'oncall', bot: false };
  const read = (schema, fields) => decodeRecord(schema, 'It', stringify({ version: 1, ...fields }));

  it('is shown and audited beside what this one knows', async () => {
    const world = await localWorld();
    world.shop.setLoad('catalog', 2.4);
    await world.forge.update((await world.pull('catalog')).number, { state: 'closed' });
    await world.stop();
    const { path, id } = await world.incident('catalog');
    const later = (fields) => stringify({ version: 1, at, novelty: 1, ...fields });
    const head = await commitFiles(world.repository, {
      [`${path}/events/101-handed-over.yaml`]: later({ kind: 'handed-over', to: 'agent' }),
      [`${path}/events/102-blame.yaml`]: later({
        kind: 'command',
        by,
        command: { name: 'blame', on: 'cart' },
      }),
      [`${path}/1/outcome.yaml`]: later({ result: 'superseded', reason: 'by hand', written: 0 }),
    });
    const { text } = await show(await world.context(), id);
    expect(text).toMatch(/superseded: by hand/i);
    expect(text).toMatch(/An event that only a later version knows/);
    expect(text).toMatch(/oncall gave a command that only a later version knows/);
    expect((await audit(world.repository, head)).findings).toEqual([]);
  });

  it('names no cause by a decline that this one does not know', () => {
    const declining = (code) => abstained({ hypotheses: [{}], declined: { code } });
    expect(['no-action', 'disputed'].map(declining)).toEqual([false, true]);
  });

  it('may be another way to disturb a service', () => {
    const disturbed = { service: 'web', as: 'consumer', path: ['web', 'cart'] };
    expect(read(Disturbed, disturbed)).toEqual(disturbed);
  });

  it('is never passed over in a step, which would be acted on', () => {
    const target = { kind: 'Deployment', namespace: 'shop', name: 'cart', uid: '1' };
    const step = { verb: 'scale', target, path: ['spec', 'replicas'], before: 1, after: 2 };
    const undo = (steps) => read(executions.Undo, { at, result: 'undone', reason: '', steps });
    expect(undo([step]).steps).toEqual([step]);
    expect(() => undo([{ ...step, onlyIf: 'idle' }])).toThrow('is not a valid record (steps.0');
  });

  it('does not excuse a known event that is broken, or a result that is not one word', () => {
    expect(() => read(incidents.IncidentEvent, { kind: 'command', at })).toThrow('by: ');
    expect(() => read(incidents.IncidentEvent, { at })).toThrow('kind: ');
    const outcome = { at, result: '[fixed](https://x.example)', reason: '', written: 0 };
    expect(() => read(executions.Outcome, outcome)).toThrow('result: ');
  });
});
