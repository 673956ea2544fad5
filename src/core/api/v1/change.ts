import { z } from 'zod';
import { Instant, openList } from './fields.ts';
import { EditableRef } from './refs.ts';

/** What a field's `from` or `to` says where it has no value. */
export const UNSET = 'unset';

export const NotedField = z
  .strictObject({
    field: z.string().describe('Such as `containers[app].env[MODE]`.'),
    from: z.string().describe('`unset` for no value. What could be a secret is `[redacted]`.'),
    to: z.string(),
    sealed: z
      .strictObject({ from: z.string().optional(), to: z.string().optional() })
      .optional()
      .describe('The keyed hash of each value that is not shown as it was.'),
  })
  .describe('One field, key or line that changed, for people to read.');
export type NotedField = z.infer<typeof NotedField>;

export const Tie = z
  .strictObject({
    how: z.string().describe('In words, such as `mounts it` or `selects its pods`.'),
    keys: z
      .array(z.string())
      .optional()
      .describe('The keys that it reads. Left out, it reads all.'),
    atStart: z
      .literal(true)
      .optional()
      .describe('Set when a change takes effect only in pods that start after it.'),
  })
  .describe('How an object bears on a service.');
export type Tie = z.infer<typeof Tie>;

export const NotedChange = z
  .strictObject({
    id: z.string().describe('What evidence cites, after the handle and a `#`.'),
    target: EditableRef,
    action: openList({
      edited: 'Some of its fields were changed.',
      created: 'It was not there before.',
      deleted: 'It is gone.',
    }),
    at: Instant,
    notBefore: Instant.optional().describe(
      'Set when nothing was watching, so that it was made between this and `at`.',
    ),
    by: z.string().optional().describe('The field manager, such as `kubectl-edit` or `helm`.'),
    own: z.literal(true).optional().describe('Set when Pullcord made it.'),
    fields: z.array(NotedField).describe('There are none for a Secret.'),
    more: z.int().optional().describe('How many more fields it changed.'),
    tie: Tie.optional().describe('Left out for the workload itself.'),
    template: z
      .strictObject({ before: z.string(), after: z.string() })
      .optional()
      .describe("The pod template's digests, if it changed."),
    restart: z.literal(true).optional().describe('Set when it only restarted the pods.'),
    byHand: z
      .strictObject({
        why: z.string().optional().describe('Why undoing it is left to a person, if it is.'),
        undo: z
          .json()
          .optional()
          .describe(
            'A merge patch, the object to create, or `null` to delete it. Left out where none is safe.',
          ),
      })
      .optional(),
    dueAt: Instant.optional().describe(
      'For a CronJob: the first run after it, by the schedule that it had before.',
    ),
    undoneAt: Instant.optional().describe('When later changes had put all of its fields back.'),
  })
  .describe('A journal entry as a record holds it, with nothing that could be a secret.');
export type NotedChange = z.infer<typeof NotedChange>;

/** What the `changes` tool returns. */
export const Changes = z.strictObject({
  since: Instant.optional().describe(
    'The journal knows of no change before this. Left out, there is no journal.',
  ),
  blind: z.array(z.strictObject({ kind: z.string(), reason: z.string() })),
  late: z
    .array(z.strictObject({ kind: z.string().optional(), since: Instant }))
    .optional()
    .describe('Set where the journal, or its history of a kind, may begin after the trouble did.'),
  unseen: z
    .array(z.strictObject({ target: EditableRef, tie: Tie }))
    .optional()
    .describe('The objects of blind kinds that bear on the service.'),
  changes: z.array(NotedChange).describe('Newest first.'),
});
export type Changes = z.infer<typeof Changes>;

export const BrokenReference = z
  .strictObject({
    from: EditableRef,
    field: z.string().describe('The field of `from` that points, such as `spec.selector`.'),
    to: EditableRef.optional().describe('Left out where it selects, and finds nothing.'),
    key: z.string().optional().describe('The key or the port of `to` that is missing.'),
    says: z.string().describe('What is wrong, as a clause that names both.'),
  })
  .describe('A reference that leads nowhere.');
export type BrokenReference = z.infer<typeof BrokenReference>;
