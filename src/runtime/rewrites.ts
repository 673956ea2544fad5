import type { Context } from './context.ts';
import { DONE, type Controller } from './queue.ts';

/** Tells a person each time that history was rewritten or lost records. */
export function reportRewrites(
  { records, log }: Context,
  announce: (reasons: string[], about: string) => Promise<void>,
): Controller {
  const told = new Set<string>();
  return {
    name: 'history',
    concurrency: 1,
    async step() {
      for (const { id, text } of records.rewrites.filter((rewrite) => !told.has(rewrite.id))) {
        log.error({ reason: text }, 'history was rewritten');
        await announce([text], id);
        told.add(id);
      }
      return DONE;
    },
  };
}
