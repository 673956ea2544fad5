import { z } from 'zod';
import { Oid } from '../../core/api/v1/fields.ts';
import { messageOf } from '../../core/base/errors.ts';
import { digest, type Json } from '../../core/base/json.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Log } from '../../ports/log.ts';

const Position = z.object({
  tip: Oid,
  writer: Oid.optional(),
  rewrites: z.array(z.object({ id: z.string(), at: z.number(), text: z.string() })),
});
export type Position = z.infer<typeof Position>;

/** Where a process had got to on the default branch. Only with it can a start do without the forge, or see a force push. */
export interface SavedPosition {
  load(): Promise<Position | undefined>;
  save(position: Position): Promise<void>;
}

/** `whose` tells apart the repositories and processes that may use one state folder. */
export function savedPosition(state: LocalState, whose: Json, log: Log): SavedPosition {
  // State folders have it under this name.
  const name = `bookmark-${digest(whose)}`;
  return {
    load: async () => Position.safeParse(await state.load(name)).data,
    // A full disk must not stop records from being pushed, which is what empties the spool.
    save: (position) =>
      state.save(name, position).catch((error: unknown) => {
        log.warn({ reason: messageOf(error) }, 'the last commit seen could not be saved');
      }),
  };
}
