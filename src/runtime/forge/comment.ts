import { mutex, type Mutex } from '../../core/base/mutex.ts';
import type { Conversation } from '../../ports/forge.ts';

export function markerOf(purpose: string): string {
  return `<!-- pullcord:${purpose} -->`;
}

/** Two stages keep the status comment, and must not both find it missing. */
const turns = new WeakMap<Conversation, Mutex>();

/**
 * Keeps one comment for each purpose, updated in place. Only Pullcord's own can be that comment.
 * `text` may be a function of whether it exists, asked at the last moment; nothing leaves it as it is.
 */
export function ensureComment(
  forge: Conversation,
  on: number,
  purpose: string,
  text: string | ((exists: boolean) => Promise<string | undefined>),
): Promise<void> {
  const inTurn = turns.get(forge) ?? mutex();
  turns.set(forge, inTurn);
  return inTurn(async () => {
    const marker = markerOf(purpose);
    const existing = (await forge.comments(on)).find(
      (comment) => comment.own && comment.body.startsWith(marker),
    );
    const wanted = typeof text === 'string' ? text : await text(existing !== undefined);
    if (wanted === undefined) return;
    const body = `${marker}\n${wanted}`;
    if (!existing) await forge.addComment(on, body);
    else if (existing.body !== body) await forge.editComment(existing, body);
  });
}
