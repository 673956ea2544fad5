import { z } from 'zod';
import { NotedField } from './change.ts';
import { Span, Word } from './fields.ts';
import { EditableRef, Owner, WorkloadRef } from './refs.ts';

const Verb = Word.describe(
  "The catalog's verb. A later version may add one, so a step is known by its shape.",
);

export const StoredPath = z
  .array(z.union([z.string(), z.record(z.string(), z.string())]))
  .describe('Each part is a key, or the fields that pick an item of a list.');

const Uid = z.string().describe('Another object of the same name is not this one.');

/** One compare-and-swap on a document. */
export const Swap = z.strictObject({
  path: StoredPath.min(1),
  within: StoredPath.optional().describe(
    'Where the value is inside the JSON or YAML text at `path`.',
  ),
  before: z.json().describe('The value that must be there. `null` stands for an absent one.'),
  after: z.json().describe('The value to write. `null` removes it.'),
  creates: z
    .int()
    .optional()
    .describe('How many parents on the way the edit creates, so that its undo leaves none behind.'),
  spelling: z
    .string()
    .optional()
    .describe('How `before` was written in a text, so that an undo restores the very bytes.'),
});
export type Swap = z.infer<typeof Swap>;

const Identified = EditableRef.extend({ uid: Uid });

const Beside = Owner.optional().describe(
  'An owner of the object that leaves this field alone, since git does not mention it.',
);

export const ClusterEdit = z
  .strictObject({
    verb: Verb,
    target: Identified,
    ...Swap.shape,
    beside: Beside,
  })
  .describe('An edit of one field of an object in the cluster.');
export type ClusterEdit = z.infer<typeof ClusterEdit>;

/** The key is one that Kubernetes allows in no label, annotation or ConfigMap. */
export const Sealed = z
  .strictObject({ $sealed: z.string().describe('The keyed hash of the text.') })
  .describe('Stands for a text that must stay out of the record.');
export type Sealed = z.infer<typeof Sealed>;

export const ObjectEdit = z
  .strictObject({
    verb: Verb,
    target: Identified.describe('To create an object, `uid` is that of the one that was deleted.'),
    edits: z
      .array(Swap.extend({ path: StoredPath }))
      .min(1)
      .describe(
        'One with an empty path creates or deletes the object. Any text in a value may be sealed.',
      ),
    fields: z.array(NotedField).optional().describe('What it changes, for people to read.'),
    beside: Beside,
    anchor: Identified.optional().describe(
      'Keeps the stamps of a creation or a deletion, which an object that is gone cannot.',
    ),
  })
  .refine(
    ({ edits, anchor }) =>
      edits.some(({ path }) => path.length === 0)
        ? anchor !== undefined &&
          edits.length === 1 &&
          edits.every(({ before, after }) => (before === null) !== (after === null))
        : anchor === undefined,
    'a creation or a deletion is one edit, to or from null, and only it has an anchor',
  )
  .describe('Edits of one object in one write, or its creation or its deletion.');
export type ObjectEdit = z.infer<typeof ObjectEdit>;

export const PodReplacement = z
  .strictObject({
    verb: Verb,
    target: WorkloadRef.extend({ uid: Uid }),
    pods: z
      .enum(['all', 'stuck'])
      .describe(
        "`all` is a rolling restart. `stuck` deletes a StatefulSet's pods that are unready and of another revision than it wants.",
      ),
    beside: Beside,
  })
  .describe('Makes pods follow the edits before it, and again once those are undone.');
export type PodReplacement = z.infer<typeof PodReplacement>;

const FileSwap = z.strictObject({
  file: z.string().describe('Its path in the repository.'),
  document: z
    .strictObject({ kind: z.string(), name: z.string() })
    .optional()
    .describe("Which of the file's documents. Left out, it has only one."),
  ...Swap.shape,
});
export type FileSwap = z.infer<typeof FileSwap>;

const DiffLine = z.strictObject({ sign: z.enum([' ', '-', '+']), text: z.string() });
export type DiffLine = z.infer<typeof DiffLine>;

export const GitEdit = z
  .strictObject({
    verb: Verb,
    manifests: z
      .strictObject({
        repository: z.string().optional(),
        branch: z.string().optional(),
        syncWithin: Span,
      })
      .describe("Where the commit goes, as the catalog's `manifests` had it."),
    files: z.array(FileSwap).min(1).describe('The values that the commit sets.'),
    diff: z.array(DiffLine).describe("The lines that change, under each file's name."),
    shows: z.array(ClusterEdit).min(1).describe('What the cluster shows once the commit is live.'),
  })
  .describe('Edits made as one commit, because a controller would put them back in the cluster.');
export type GitEdit = z.infer<typeof GitEdit>;

export const Exec = z
  .strictObject({
    verb: Verb,
    target: WorkloadRef.extend({ uid: Uid }),
    container: z.string(),
    argv: z.array(z.string()).min(1).describe('The program and its arguments.'),
    timeout: Span,
    reverse: z.array(z.string()).min(1).optional().describe('The command that undoes it.'),
  })
  .describe("A command to run in one of a workload's pods.");
export type Exec = z.infer<typeof Exec>;

export const Step = z.union([ClusterEdit, GitEdit, Exec, ObjectEdit, PodReplacement]);
export type Step = z.infer<typeof Step>;

/** The `before` and `after` of an edit of a whole pod template, which is kept by reference. */
export const RevisionRef = z.strictObject({
  revision: z.int(),
  digest: z.string(),
  images: z.array(z.string()),
});
export type RevisionRef = z.infer<typeof RevisionRef>;

/** Where in git a change has to be made. */
export const Plan = z.union([
  z.strictObject({ files: GitEdit.shape.files, diff: GitEdit.shape.diff }),
  z.strictObject({ undeclared: z.literal(true).describe('Git does not set the field at all.') }),
  z.strictObject({ cannot: z.string().describe('Why the change cannot be made in git.') }),
]);
export type Plan = z.infer<typeof Plan>;
