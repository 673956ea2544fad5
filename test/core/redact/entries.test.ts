import { describe, expect, it, vi } from 'vitest';
import { jsonLog } from '../../../src/adapters/system/log.ts';
import { redactEach } from '../../../src/core/redact/secret-references.ts';
import { logSignal } from '../../../src/stages/detect/learned/log-signal.ts';
import { refOf, stack } from '../../support/reasoning.ts';

/** `api` refers to three Secrets, and `web` to none. */
async function withSecrets() {
  const world = await stack();
  world.edit('api', (pod) => {
    pod.volumes = [{ name: 'tls', secret: { secretName: 'db-tls' } }];
    pod.imagePullSecrets = [{ name: 'registry' }];
    pod.containers[0].env = [
      { name: 'A', valueFrom: { secretKeyRef: { name: 'keys', key: 'a' } } },
    ];
  });
  world.pass('1m');
  return world;
}

describe('what follows "secret" stays only if the workload refers to it (promise 13)', () => {
  const LINE = 'ERROR secret=db-tls secret=shop/keys pullSecret=registry secret=hunter';
  const MASKED =
    'ERROR secret=[redacted] secret=[redacted] pullSecret=[redacted] secret=[redacted]';
  const SPARED = LINE.replace('hunter', '[redacted]');

  it.each([
    ['api', SPARED],
    ['web', MASKED],
  ])('in the log and the events of %s', async (name, expected) => {
    const world = await withSecrets();
    await world.print(name, LINE);
    world.cluster.put('Event', {
      metadata: { name: 'mount', namespace: 'shop' },
      involvedObject: refOf(name),
      type: 'Warning',
      reason: 'FailedMount',
      message: LINE,
    });
    const { tools } = await world.on(name);
    const [logs, events] = [
      (await tools.call('logs', refOf(name))).result.data,
      (await tools.call('events', refOf(name))).result.data,
    ];
    expect([logs.patterns[0].sample, events[0].message]).toEqual([expected, expected]);
    expect(JSON.stringify(logs)).not.toContain('hunter');
  });

  it('in the labels of alerts, and never when the cluster does not answer', async () => {
    const { cluster } = await withSecrets();
    const items = [refOf('api'), refOf('web'), undefined, refOf('api')].map((workload, index) => ({
      workload,
      value: { secret: index < 3 ? 'db-tls' : 'hunter' },
    }));
    const labels = async (reader) =>
      (await redactEach(reader, items, [])).map(({ secret }) => secret);
    expect(await labels(cluster)).toEqual(['db-tls', ...Array(3).fill('[redacted]')]);
    const down = { get: () => Promise.reject(new Error('timed out')) };
    expect(await labels(down)).toEqual(Array(4).fill('[redacted]'));
  });
});

it.each([
  ['login password: correct horse battery', 'login password: correct horse battery'],
  ['refund for order 17 correct horse battery', 'refund for order <*> correct horse battery'],
])("keeps out of a log's template what is masked in %s", async (sample, template) => {
  const finding = { id: 'a', reason: 'new', value: 1, baseline: 0, sample, template };
  const signal = await logSignal('logs', { key: 'api' }, finding, [String.raw`order \d+ .*`]);
  expect(JSON.stringify(signal)).not.toMatch(/correct|horse|battery/);
});

it("masks whole values and the user's own patterns in Pullcord's own log", async () => {
  const lines = [];
  const log = jsonLog([], { write: (line) => lines.push(JSON.parse(line)) }, async () => [
    'CUST-\\d+',
  ]);
  log.warn({ error: new Error('CUST-77 gave password: open sesame'), secret: 'hunter' }, 'Failed');
  await vi.waitFor(() => expect(lines).toHaveLength(1));
  expect(lines[0]).toMatchObject({
    error: '[redacted] gave password: [redacted]',
    secret: '[redacted]',
  });
});
