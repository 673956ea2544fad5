import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { expect, it, onTestFinished, vi } from 'vitest';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { startTracing } from '../../../src/adapters/tracing/otlp.ts';
import { DONE, Queue } from '../../../src/runtime/queue.ts';
import { START } from '../../support/world.ts';

it('sends a span for each step to the collector, without the reason for a failure', async () => {
  const received = [];
  const collector = createServer(async (request, response) => {
    received.push({ url: request.url, body: (await buffer(request)).toString() });
    response.end();
  }).listen(0, '127.0.0.1');
  await once(collector, 'listening');
  onTestFinished(() => void vi.unstubAllEnvs(collector.close().closeAllConnections()));
  vi.stubEnv('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', undefined);
  vi.stubEnv('OTEL_EXPORTER_OTLP_ENDPOINT', `http://127.0.0.1:${collector.address().port}`);

  const log = { warn: vi.fn() };
  const { watchStep, stop } = await startTracing(log);
  const queue = new Queue(new SimulatedClock(START), { error() {} }, [watchStep]);
  queue.add({ name: 'reason', concurrency: 1, step: async () => DONE }, 'cart-3f9a1c');
  queue.add({ name: 'fetch', concurrency: 1, step: () => Promise.reject(new Error('hunter2')) });
  await queue.stop();
  await stop();

  // Protobuf keeps text as it is.
  const spans = /service\.name.*pullcord.*reason.*cart-3f9a1c.*done.*fetch.*failed/s;
  expect(received).toEqual([{ url: '/v1/traces', body: expect.stringMatching(spans) }]);
  expect(received[0].body).not.toContain('hunter2');
  expect(log.warn).not.toHaveBeenCalled();
});
