import { expect, it } from 'vitest';
import { localWorld } from '../../support/world.ts';

it('looks over every proposal, as the step "proposals", once a pull request has opened', async () => {
  const stepped = [];
  const watch = ({ stage }) => {
    stepped.push(stage);
    return () => {};
  };
  const world = await localWorld({ ports: { observer: { steps: [watch] } } });
  await world.pass('1m');
  expect(stepped).not.toContain('proposals');

  world.shop.setLoad('catalog', 2.4);
  await world.pull('catalog');
  await world.pass('1m');
  expect(stepped.slice(stepped.indexOf('proposals'))).toEqual(
    expect.arrayContaining(['proposals', 'propose', 'notices']),
  );
});
