import { expect, it } from 'vitest';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { stampName } from '../../../src/core/edit/stamp.ts';
import { stampCache } from '../../../src/stages/reconcile/local-state.ts';

it('remembers every stamp of a claim that one step’s read showed, once the target is gone', async () => {
  const [claim, other] = ['a'.repeat(40), 'b'.repeat(40)];
  const remember = stampCache(stateInMemory(), { clock: { now: () => 9000 } });
  const kept = { at: 2000, note: 'why' };
  await remember(
    { claim, index: 1 },
    new Map([
      [stampName(claim, 0, 'do'), { at: 1000 }],
      [stampName(claim, 0, 'kept'), kept],
      [stampName(other, 0, 'do'), { at: 500 }],
    ]),
  );
  expect(await remember({ claim, index: 0 }, new Map())).toEqual({ do: { at: 1000 }, kept });
  expect(await remember({ claim: other, index: 0 }, new Map())).toEqual({});
});
