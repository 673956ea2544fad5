import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { connectWatcher } from '../../../src/adapters/kubernetes/cluster.ts';
import { kubeconfigFor } from '../../cluster/support/accounts.ts';
import { scratch } from '../../support/command-line.ts';

const pod = (uid, resourceVersion, sick = true) => ({ metadata: { uid, resourceVersion }, sick });
const page = (resourceVersion, items, next) =>
  JSON.stringify({ metadata: { resourceVersion, continue: next }, items });
const event = (type, object) => `${JSON.stringify({ type, object })}\n`;

it('follows the cluster through a cut connection, 410 Gone, a refusal, too many objects and an endless event', async () => {
  const waiting = [];
  const server = createServer((request, response) => waiting.push([request, response]));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const kubeconfig = join(scratch(), 'kubeconfig');
  const cluster = {
    server: `http://127.0.0.1:${server.address().port}`,
    'insecure-skip-tls-verify': true,
  };
  writeFileSync(kubeconfig, kubeconfigFor({ cluster, token: 't' }));
  const watcher = connectWatcher({ kubeconfig, limits: { objects: 2, pause: 1 } });
  const informer = watcher.watch(
    'Pod',
    'shop',
    ({ sick, metadata }) => (sick ? [metadata.uid] : []),
    () => {},
  );
  onTestFinished(() => (informer.stop(), server.close().closeAllConnections()));

  const patience = { interval: 2, timeout: 30_000 };
  /** Gives the response to the next request, which must be a list, or a watch from this version. */
  async function asked(version = null) {
    const [request, response] = await vi.waitUntil(() => waiting.shift(), patience);
    expect(new URLSearchParams(request.url).get('resourceVersion')).toBe(version);
    return response;
  }
  const shows = (expected) => vi.waitFor(() => expect(informer.read()).toEqual(expected), patience);

  (await asked()).end(page('5', [pod('a', '1'), pod('well', '2', false)], 'more'));
  const second = await asked();
  expect(informer.read().version).toBeUndefined();
  second.end(page('5', [pod('b', '3')]));
  const cut = await asked('5');
  cut.write(event('DELETED', pod('a', '6')) + event('BOOKMARK', pod(undefined, '9')) + '{"type":');
  await shows({ items: ['b'], version: '9' });
  cut.destroy();

  (await asked('9')).end(event('ERROR', { kind: 'Status', code: 410 }));
  (await asked()).end(page('20', [pod('c', '15')]));
  (await asked('20')).writeHead(403).end(JSON.stringify({ kind: 'Status', message: 'forbidden' }));
  const allowed = await asked('20');
  expect(informer.read().error).toBe('Kubernetes refused to watch each Pod in shop: forbidden');

  allowed.write(event('ADDED', pod('d', '21')) + event('ADDED', pod('e', '22')));
  await shows({ items: ['c', 'd'], version: '22', error: expect.stringContaining('Over 2') });
  allowed.end();
  (await asked()).end(page('30', [pod('e', '22')]));
  const endless = await asked('30');
  endless.flushHeaders();
  await shows({ items: ['e'], version: '30' });

  endless.write(Buffer.alloc(17 * 1024 * 1024, 'x'));
  const again = await asked('30');
  expect(informer.read().error).toMatch(/larger than 16 MiB/);
  const split = Buffer.from(event('ADDED', pod('é', '31')));
  again.write(split.subarray(0, split.indexOf('é') + 1));
  await shows({ items: ['e'], version: '30' });
  again.write(split.subarray(split.indexOf('é') + 1));
  await shows({ items: ['e', 'é'], version: '31' });
});
