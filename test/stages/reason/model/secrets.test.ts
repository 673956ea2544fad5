import { expect, test, vi } from 'vitest';
import { shopRef } from '../../../../src/adapters/simulated/shop.ts';
import { sendCommand } from '../../../../src/commands/send-command.ts';
import { toInstant } from '../../../../src/core/base/time.ts';
import { inOrder, KEY, PROVIDERS } from '../../../support/model-server.ts';
import { LEAK, modelWorld, POOL } from '../../../support/model-world.ts';

/** Each is different, so that a failure says where the leak began. */
const PLANTED = {
  inAlert: `ghp_${'a1B2c3'.repeat(6)}`,
  inLabel: 'label-pw-77301',
  inLogUrl: 'url-pw-48151',
  inLogKey: `AIza${'Sy7x9'.repeat(7)}`,
  inEnv: 'env-value-62342',
  inPlainEnv: 'plain-env-value-90210',
  inEvent: 'Ev3ntT0ken0123456789',
  inConfigMap: 'config-value-11235',
  inSearch: `ghp_${'z9Y8x7'.repeat(6)}`,
  inJunk: 'junk-pw-27182',
  inRemark: 'remark-pw-31415',
  ownPattern: 'ACME-123456',
  modelKey: KEY,
};

async function plant(world) {
  const { cluster } = world.shop;
  const now = toInstant(world.clock.now());
  const managedFields = [
    { manager: 'kubectl', time: now, fieldsV1: { 'f:data': { 'f:dsn': {} } } },
  ];
  cluster.put('ConfigMap', {
    metadata: { namespace: 'shop', name: 'search', creationTimestamp: toInstant(0), managedFields },
    data: { dsn: PLANTED.inConfigMap },
  });
  cluster.edit(shopRef('search'), ({ spec }) =>
    Object.assign(spec.template.spec.containers[0], {
      envFrom: [{ configMapRef: { name: 'search' } }],
      env: [
        { name: 'DB_PASSWORD', value: PLANTED.inEnv },
        { name: 'UPSTREAM', value: PLANTED.inPlainEnv },
      ],
    }),
  );
  await world.pass('2m');
  cluster.put('Event', {
    metadata: { namespace: 'shop', name: 'planted' },
    involvedObject: shopRef('search'),
    ...{ type: 'Warning', reason: 'Denied', lastTimestamp: now },
    message: `sent Authorization: Bearer ${PLANTED.inEvent}`,
  });
  const line = `ERROR login to postgres://app:${PLANTED.inLogUrl}@db as ${PLANTED.inEnv} with ${PLANTED.inLogKey} for ${PLANTED.ownPattern}`;
  await world.print('search', line, line);
  await world.alert(
    {
      alertname: 'PoolWaiting',
      namespace: 'shop',
      deployment: 'search',
      dsn: `mysql://app:${PLANTED.inLabel}@db/x`,
    },
    { annotations: { summary: `cloning with ${PLANTED.inAlert} failed` } },
  );
}

test.each(PROVIDERS)(
  'with %s, no planted secret reaches git, a prompt, a pull request, a notice or a log',
  async (provider) => {
    const search = `${PLANTED.inSearch} ${KEY}`;
    const remark = `@oncall <img src=x> \`x\` closes #1, password=${PLANTED.inRemark} and=${KEY} ${PLANTED.ownPattern} ${'long '.repeat(500)}`;
    const opening = [
      { tool: 'runbooks', arguments: { service: 'search', search } },
      `password=${PLANTED.inJunk}`,
    ];
    const world = await modelWorld(provider, inOrder(...opening, { abstain: remark }), {
      // With this sign the built-in ranking is enough, so a model that fails still leaves a pull request.
      files: { 'catalogs/pool.yaml': POOL.replace('requires: [', '$&{ event: [Denied] }, ') },
      settings: {
        redact: ['ACME-\\d+'],
        notifications: { routes: [{ name: 'chat', type: 'webhook' }] },
      },
    });
    // Pull requests and their comments are git objects on the local forge.
    const written = ['writeBlob', 'writeTree', 'writeCommit'].map((name) =>
      vi.spyOn(world.repository, name),
    );
    await plant(world);
    const { model } = await world.record('search', 'diagnosis');
    expect(model.remark).toHaveLength(300);

    const retry = async (script, number) => {
      world.server.script = script;
      await world.pass('1s');
      await world.noticed(
        await sendCommand(await world.context(), undefined, 'retry', 'search', []),
      );
      await world.record('search', 'diagnosis', number);
    };
    await retry((_, http) => http.fail(401, `${KEY} is wrong, ${remark}`), 2);
    const { body } = await world.pull('search');
    expect(body).toMatch(
      /stands \(unavailable\): `` the server answered 401: .*@\u200boncall <img src=x> `x` closes #\u200b1.*… ``/,
    );
    await retry(inOrder(...opening, LEAK), 3);
    await world.pass('10s');

    const outlets = {
      git: JSON.stringify(written.map((spy) => spy.mock.calls)),
      prompts: world.server.prompts(),
      notices: JSON.stringify(world.notices),
      logs: JSON.stringify(world.logs),
      ledger: JSON.stringify(await world.state.load('model-ledger')),
    };
    for (const outlet of ['git', 'prompts', 'logs', 'ledger'])
      expect(outlets[outlet]).toContain('[redacted]');
    expect(outlets.notices).toContain('ready for review');
    for (const carrier of [
      'cloning with',
      'ERROR login to',
      'sent Authorization',
      'env.UPSTREAM',
      'dsn',
    ])
      expect(outlets.prompts).toContain(carrier);
    const leaks = Object.entries(outlets).flatMap(([outlet, text]) =>
      Object.keys(PLANTED)
        .filter((name) => text.includes(PLANTED[name]))
        .map((name) => `${name} in ${outlet}`),
    );
    expect(leaks).toEqual([]);
  },
);

test('a 100 MB log stays within the prompt budget', async () => {
  const world = await modelWorld(
    'openai',
    inOrder({ tool: 'logs', arguments: { service: 'search' } }, { abstain: 'Noise.' }),
  );
  const [LINES, WIDTH, end] = [100_000, 1000, world.clock.now()];
  const word = (seed) => (seed * 7919).toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit]);
  const lineAt = (index) =>
    `${toInstant(end - (LINES - index) * 10)} ERROR ${`${word(index % 50)} `.repeat(WIDTH)}`
      .slice(0, WIDTH - 1)
      .padEnd(WIDTH - 1) + '\n';
  // As the API server does: only the lines that are asked for are ever made.
  vi.spyOn(world.shop.cluster, 'logs').mockImplementation(
    async ({ sinceTime = 0, tailLines = LINES, limitBytes = Infinity }) => {
      const first = Math.max(0, LINES - tailLines, LINES - Math.floor((end - sinceTime) / 10));
      const length = Math.min(LINES - first, Math.ceil(limitBytes / WIDTH));
      return Array.from({ length }, (_, index) => lineAt(first + index))
        .join('')
        .slice(0, limitBytes);
    },
  );
  await world.fire('Noisy', 'search');
  const { observations } = await world.record('search', 'diagnosis');
  expect(observations.find(({ tool }) => tool === 'logs').result).toMatchObject({
    status: 'ok',
    cut: true,
  });
  const [opening, , result] = world.server.requests[1].turns;
  expect(result).toContain('"pattern":"ERROR');
  expect(result.length).toBeLessThan(7500);
  expect(opening.length).toBeLessThan(15_000);
});
