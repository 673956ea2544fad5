import { describe, expect, it } from 'vitest';
import { close, merge, revert } from '../../src/commands/review.ts';
import { show } from '../../src/commands/show.ts';
import { fixedOverload } from '../support/cases.ts';
import { localWorld } from '../support/world.ts';

describe("the local forge's commands", () => {
  it('merge nothing that fails its checks, and close it for good', async () => {
    const world = await localWorld({ policy: { singleOperator: false } });
    world.shop.setLoad('catalog', 2.4);
    await world.pull('catalog');
    await expect(merge(await world.context(), 'catalog')).rejects.toThrow(
      'does not pass its checks',
    );
    await expect(revert(await world.context(), '#1')).rejects.toThrow('no merged proposal');
    await expect(show(await world.context(), '2')).rejects.toThrow('no pull request 2');
    await world.noticed(await close(await world.context(), '1'));
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'rejected' });
    await expect(merge(await world.context(), '1')).rejects.toThrow('no open pull request');
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it("give a closed incident's id for its service's name, and revert it by that id, once", async () => {
    const world = await fixedOverload();
    const { id } = await world.incident('catalog');
    await expect(revert(await world.context(), 'catalog')).rejects.toThrow(
      `Name an earlier one: ${id} (`,
    );
    await world.noticed(await revert(await world.context(), id));
    expect((await show(await world.context(), id)).text).toContain('Undone');
    await expect(revert(await world.context(), id)).rejects.toThrow('no merged proposal');
  });
});
