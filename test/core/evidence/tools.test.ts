import { describe, expect, it } from 'vitest';
import { decodeRecord, encodeRecord } from '../../../src/core/api/v1/codec.ts';
import { Diagnosis } from '../../../src/core/api/v1/diagnosis.ts';
import { HOUR, toInstant } from '../../../src/core/base/time.ts';
import { callFor, Mistake } from '../../../src/core/evidence/offers.ts';
import { maskOwn } from '../../../src/core/redact/own-patterns.ts';
import { problemsWith } from '../../support/config-files.ts';
import { refOf, stack } from '../../support/reasoning.ts';
import { commitFiles, localWorld, START } from '../../support/world.ts';

const SETTINGS = 'environments: { production: {} }\ndefaultTier: standard\n';

async function call(world, tool, args = {}) {
  return (await (await world.on('api')).tools.call(tool, { ...refOf('api'), ...args })).result;
}

describe('logs', () => {
  it('come as patterns, with those that are new since the incident began first', async () => {
    const world = await stack();
    await world.print('api', 'ERROR avatar 1 missing', 'INFO served in 3 ms');
    world.pass('50m');
    await world.print(
      'api',
      'ERROR avatar 2 missing',
      'ERROR order 17 failed',
      '    at pay (a.js:1)',
    );
    await world.print('api', 'ERROR order 18 failed');
    expect((await call(world, 'logs')).data.patterns).toMatchObject([
      { pattern: 'ERROR order <*> failed', sample: 'ERROR order 17 failed', count: 2, age: 'new' },
      { sample: 'ERROR avatar 1 missing', count: 2, age: 'old', trouble: true },
      { age: 'old', trouble: false },
    ]);
  });

  it('cost the same however long they are, are marked as cut, and still show their end', async () => {
    const world = await stack();
    let bytes = 0;
    world.cluster.logs = async ({ tailLines, limitBytes }) => {
      if (tailLines) return `${toInstant(START)} FATAL the last words\n`;
      bytes += limitBytes;
      return `${toInstant(START - HOUR)} INFO ${'padding '.repeat(200)}\n`
        .repeat(200)
        .slice(0, limitBytes);
    };
    const result = await call(world, 'logs');
    expect(result.cut).toBe(true);
    expect(result.data.patterns[0].sample).toBe('FATAL the last words');
    expect(bytes).toBeLessThan(300_000);
    expect(JSON.stringify(result).length).toBeLessThan(2000);
  });

  it('that cannot be read are a failed source, and not an empty one (promise 9)', async () => {
    const world = await stack();
    world.cluster.logs = () => Promise.reject(new Error('forbidden'));
    expect(await call(world, 'logs')).toEqual({ status: 'failed', error: 'forbidden' });
  });
});

describe('what changed', () => {
  it("gives a rollout's diff, with only the values that cannot be secret", async () => {
    const world = await stack();
    const env = [
      { name: 'FAST', value: 'true' },
      { name: 'PIN', value: '4821' },
    ];
    world.edit('api', (pod) =>
      Object.assign(pod.containers[0], { image: 'api:2', env, args: ['-k', 'x'] }),
    );
    expect((await call(world, 'rollouts')).data[0].diff).toEqual([
      { field: 'containers.api.image', from: 'api:1', to: 'api:2' },
      { field: 'containers.api.env.FAST', from: 'unset', to: 'true' },
      { field: 'containers.api.env.PIN' },
      { field: 'containers.api.args' },
    ]);
  });

  it("gives the commits that touch the service's manifests, and no others", async () => {
    const world = await stack({
      'catalogs/git.yaml': 'manifests: [{ service: api, path: apps/api }]',
    });
    await commitFiles(world.repository, { 'apps/api/old.yaml': 'a' }, START - 30 * HOUR);
    const id = await commitFiles(world.repository, { 'apps/api/app.yaml': 'a', 'x.md': 'a' });
    await commitFiles(world.repository, { 'apps/web/app.yaml': 'a' });
    expect((await call(world, 'commits')).data).toEqual([
      {
        id: id.slice(0, 10),
        at: toInstant(START),
        message: 'Change files',
        files: ['apps/api/app.yaml'],
      },
    ]);
  });
});

it('finds a runbook by the name of its alert, or by plain words', async () => {
  const world = await stack();
  await commitFiles(world.repository, {
    'runbooks/k8s/KubePodCrashLooping.md':
      '\uFEFF---\r\nweight: 1\r\n---\r\n# Crashes\r\nRead the log.',
    'runbooks/k8s/KubePodNotReady.md': '# Not ready\nCheck the probe.',
  });
  for (const search of ['KubePodCrashLooping', 'crash looping'])
    expect((await call(world, 'runbooks', { search })).data).toEqual([
      {
        path: 'runbooks/k8s/KubePodCrashLooping.md',
        title: 'Crashes',
        excerpt: '# Crashes\nRead the log.',
      },
    ]);
  expect(await call(world, 'runbooks', { search: 'KubeNodeDown' })).toEqual({ status: 'empty' });
});

it('tells how the last incident on the service ended', async () => {
  const world = await localWorld();
  world.shop.release('cart', 'shop/cart:2', { defect: 'errors' });
  await world.merge('cart');
  const { id } = await world.until(async () =>
    (await world.incidents()).find((found) => found.resolution),
  );
  world.shop.release('cart', 'shop/cart:3', { defect: 'errors' });
  expect((await world.pull('cart')).body).toContain(`Earlier: \`${id}\` roll-back, fixed`);
});

it('lets a model call only the tools on offer, about the services at hand', async () => {
  const { config } = await stack();
  const ask = (tool, args) =>
    callFor(tool, args, [{ name: 'api', workload: refOf('api') }], config);
  expect(ask('logs', { service: 'api' })).toEqual({ tool: 'logs', args: refOf('api') });
  for (const [tool, args] of [
    ['field', { service: 'api' }],
    ['constructor', { service: 'api' }],
    ['logs', { service: 'vault' }],
    ['logs', { service: 'api', namespace: 'kube-system' }],
    ['query', { service: 'api', query: 'up' }],
  ])
    expect(() => ask(tool, args)).toThrow(Mistake);
});

describe('redaction (promise 13)', () => {
  it('keeps secrets in logs, variables and ConfigMaps out of a record, which still reads back', async () => {
    const world = await stack({
      'pullcord.yaml': `${SETTINGS}redact: ['CUST-\\d+', '^ok$', '\\d{4}']`,
    });
    world.mount('api', 'flags');
    world.edit(
      'api',
      (pod) => (pod.containers[0].env = [{ name: 'DB_PASSWORD', value: 'swordfish' }]),
    );
    world.editKey('flags', 'banner');
    world.pass('1m');
    await world.print(
      'api',
      'ERROR swordfish was refused for CUST-77 at postgres://app:opensesame@db',
      ['-----BEGIN', 'PRIVATE KEY-----'].join(' '),
      'keybody',
      '-----END PRIVATE KEY-----',
    );
    const answer = await (await world.on('api')).ask();
    const text = encodeRecord(Diagnosis, {
      ...answer,
      at: START,
      basis: 'a'.repeat(40),
      eventsSeen: 0,
      reasoner: 'built-in',
    });
    expect(text).toContain('[redacted] was refused for [redacted] at');
    expect(text).not.toMatch(/swordfish|CUST-|opensesame|keybody|the-new-value/);
    expect(decodeRecord(Diagnosis, 'diagnosis.yaml', text).observations).toEqual(
      answer.observations,
    );
  });

  it("masks the user's own patterns in the words of each tool, and in an error", async () => {
    const world = await stack({
      'pullcord.yaml': `${SETTINGS}redact: ['CUST-\\d+']`,
      'catalogs/git.yaml': 'manifests: [{ service: api, path: apps/api }]',
    });
    world.mount('api', 'flags');
    world.editKey('flags', 'CUST-1');
    world.cluster.put('Event', {
      metadata: { name: 'slow', namespace: 'shop' },
      involvedObject: refOf('api'),
      type: 'Warning',
      message: 'CUST-2 waits',
    });
    await commitFiles(world.repository, {
      'apps/api/CUST-3.yaml': 'a',
      'runbooks/a.md': '# CUST-4 waits',
    });
    world.edit('api', (pod) => (pod.containers[0].image = 'api:CUST-5'));
    world.cluster.logs = () => Promise.reject(new Error('not for CUST-6'));
    const texts = [
      await call(world, 'config'),
      await call(world, 'events'),
      await call(world, 'commits'),
      await call(world, 'runbooks', { search: 'waits' }),
      (await call(world, 'rollouts')).data[0].diff,
      await call(world, 'logs'),
    ].map((result) => JSON.stringify(result));
    for (const text of texts) expect(text).toMatch(/^(?!.*CUST-).*\[redacted\]/);
  });

  it('keeps a broad pattern from spoiling what Pullcord itself says of a log', async () => {
    const world = await stack({ 'pullcord.yaml': `${SETTINGS}redact: ['[a-z]{7}']` });
    await world.print('api', 'ERROR no voucher');
    expect(await call(world, 'logs')).toMatchObject({
      data: { patterns: [{ sample: 'ERROR no [redacted]', age: 'unknown' }] },
    });
  });

  it("masks the user's own patterns in an alert", async () => {
    const world = await localWorld({ settings: { redact: ['CUST-\\d+'] } });
    const labels = { alertname: 'Slow', namespace: 'shop', service: 'cart', customer: 'CUST-77' };
    await world.alert(labels, { annotations: { summary: 'CUST-77 waits' } });
    expect((await world.incident('cart')).signals).toMatchObject([
      { summary: '[redacted] waits', labels: { customer: '[redacted]' } },
    ]);
  });

  it('finishes on a pattern that would backtrack for ever, and refuses those that RE2 cannot run', () => {
    expect(maskOwn(`${'a'.repeat(5000)}! aab`, ['(a+)+b'])).toBe(`${'a'.repeat(5000)}! [redacted]`);
    expect(problemsWith({ 'pullcord.yaml': `${SETTINGS}redact: ['(?<=id )x', 'a*']` })).toEqual([
      expect.stringMatching(/^pullcord.yaml:3.*RE2/),
      expect.stringMatching(/at least one character/),
    ]);
  });
});
