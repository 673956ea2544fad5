import { expect, it } from 'vitest';
import { Namespace, object, workload } from './namespace.ts';

it('breaks no reference with a rollback that blames no change and names no revision', async () => {
  const reading = (name) => ({ envFrom: [{ configMapRef: { name } }] });
  const maps = ['old', 'new'].map((name) => object('ConfigMap', name, { data: { SIZE: '5' } }));
  const shop = new Namespace(...maps, workload('web', reading('old')));
  shop.keepRevision('web', 1);
  shop.edit('Deployment', 'web', ({ spec }) =>
    Object.assign(spec.template.spec.containers[0], reading('new')),
  );
  shop.keepRevision('web', 2);
  shop.startPod('web');
  const draft = () => shop.draft(undefined, { step: { verb: 'rollback' } });
  expect((await draft()).steps).toHaveLength(1);

  shop.now += 600_000;
  shop.remove('ConfigMap', 'old');
  expect((await draft()).cannot).toContain('would break a reference');
});
