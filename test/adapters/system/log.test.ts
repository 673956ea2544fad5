import { expect, it, vi } from 'vitest';
import { jsonLog, secretsIn } from '../../../src/adapters/system/log.ts';

it('logs JSON in order, with no secret in any field (promise 13)', async () => {
  const lines = [];
  const given = { PULLCORD_NOTIFY_ON_CALL: 'https://chat.example/T1/plain', HOME: '/home/oncall' };
  const log = jsonLog(secretsIn(given), { write: (line) => lines.push(JSON.parse(line)) });
  log.error(
    {
      reason: new Error('https://chat.example/T1/plain said no to /home/oncall'),
      deep: [{ url: 'postgres://app:hunter2@db/shop', password: 'hunter2' }],
      text: `cloned with ghp_${'aB3d'.repeat(9)}`,
    },
    'first',
  );
  log.info({ count: 2 }, 'second');
  await vi.waitUntil(() => lines.length === 2, { interval: 5, timeout: 30_000 });
  const time = expect.stringMatching(/^\d{4}-.*Z$/);
  expect(lines).toEqual([
    {
      ...{ level: 'error', time, msg: 'first' },
      reason: '[redacted] said no to /home/oncall',
      deep: [{ url: 'postgres://app:[redacted]@db/shop', password: '[redacted]' }],
      text: 'cloned with [redacted]',
    },
    { level: 'info', time, msg: 'second', count: 2 },
  ]);
});
