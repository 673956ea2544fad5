import { describe, expect, it } from 'vitest';
import { localWorld, START } from '../../support/world.ts';

const MAIL = `
apiVersion: backstage.io/v1alpha1
kind: Component
metadata:
  name: mailer
  annotations:
    backstage.io/kubernetes-namespace: shop
    pullcord/workload: Deployment/mail-worker
spec:
  owner: team-mail
---
queries:
  - name: backlog
    description: Messages that wait to be sent.
    promql: sum(queue_messages_ready{queue="{{service}}"})
failureClasses:
  - name: queue-backlog
    description: Messages come in faster than the consumers take them.
    requires:
      - { query: backlog, above: 1000 }
    supports:
      - workload: healthy
actions:
  - name: add-mail-consumers
    description: Run more consumers of the mail queue.
    target: mailer
    failureClasses: [queue-backlog]
    tiers: [standard]
    blast: low
    parameters:
      consumers: { min: 2, max: 8, default: 6 }
    steps:
      - { verb: scale, to: $consumers }
    success: { query: backlog, below: 100, window: 5m }
`;

describe('a new domain', () => {
  it('is onboarded with one YAML file while Pullcord runs, and its action touches no other service', async () => {
    const worker = { kind: 'Deployment', namespace: 'shop', name: 'mail-worker' };
    // Every queue is behind, and the mail queue needs five consumers to keep up.
    const backlog = (query, at) =>
      query.includes('"mailer"') && world.shop.cluster.podsAt(worker, at).length >= 5 ? 0 : 5000;
    async function range(query, span) {
      if (!query.startsWith('sum(queue_messages_ready'))
        return world.shop.telemetry.range(query, span);
      const samples = [];
      for (let at = span.from; at <= span.to; at += span.step)
        samples.push({ at, value: backlog(query, at) });
      return [{ labels: {}, samples }];
    }
    const world = await localWorld({ ports: { telemetry: { range } } });
    world.shop.cluster.deploy({
      ...worker,
      image: 'mail:1',
      replicas: 2,
      since: START - 86_400_000,
    });

    await world.commit({ 'catalogs/mail.yaml': MAIL });
    const behind = await world.alert({ alertname: 'QueueBehind', service: 'mailer' });
    await world.alert({ alertname: 'QueueBehind', namespace: 'shop', service: 'search' });
    expect((await world.pull('mailer')).title).toContain('add-mail-consumers');
    await world.merge('mailer');
    await world.pass('1m');
    const endsAt = new Date(world.clock.now()).toISOString();
    await world.alert(behind.labels, { ...behind, status: 'resolved', endsAt });

    expect(await world.record('mailer', 'outcome')).toMatchObject({ result: 'fixed', measured: 0 });
    expect(await world.replicas('mail-worker')).toBe(6);
    expect(await world.record('search', 'diagnosis')).toMatchObject({
      hypotheses: [{ failureClass: 'queue-backlog' }],
      declined: { code: 'no-action' },
    });
    expect(world.shop.cluster.writes).toHaveLength(1);
  });
});
