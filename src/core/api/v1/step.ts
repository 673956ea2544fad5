import { z } from 'zod';
import { Path } from '../../base/path.ts';
import { Span } from './fields.ts';
import { EditableRef, Owner, WorkloadRef } from './refs.ts';

/** One compare-and-swap on a document. `null` stands for a value that is absent. */
export const Swap = z.strictObject({
  path: Path.min(1),
  /** Where the value is inside the JSON or YAML text at `path`. */
  within: Path.optional(),
  before: z.json(),
  after: z.json(),
  /** How many containers on the way the edit creates, so that its undo leaves none behind. */
  creates: z.int().optional(),
  /** How `before` was written in a text, so that an undo restores the very bytes. */
  spelling: z.string().optional(),
});
export type Swap = z.infer<typeof Swap>;

const EditVerb = z.enum([
  'scale',
  'restart',
  'rollback',
  'setResources',
  'setEnv',
  'setConfig',
  'cordon',
]);

export const ClusterEdit = z.strictObject({
  verb: EditVerb,
  target: EditableRef.extend({ uid: z.string() }),
  ...Swap.shape,
  /** An owner of the object that leaves this field alone, since git does not mention it. */
  beside: Owner.optional(),
});
export type ClusterEdit = z.infer<typeof ClusterEdit>;

export const FileSwap = z.strictObject({
  file: z.string(),
  /** Which of the file's documents. Left out, it has only one. */
  document: z.strictObject({ kind: z.string(), name: z.string() }).optional(),
  ...Swap.shape,
});
export type FileSwap = z.infer<typeof FileSwap>;

export const DiffLine = z.strictObject({ sign: z.enum([' ', '-', '+']), text: z.string() });
export type DiffLine = z.infer<typeof DiffLine>;

/** The same edit, made in git because a controller would put it back in the cluster. It is one commit. */
export const GitEdit = z.strictObject({
  verb: EditVerb,
  manifests: z.strictObject({
    repository: z.string().optional(),
    branch: z.string().optional(),
    syncWithin: Span,
  }),
  files: z.array(FileSwap).min(1),
  diff: z.array(DiffLine),
  /** What the cluster shows once the commit is live. */
  shows: z.array(ClusterEdit).min(1),
});
export type GitEdit = z.infer<typeof GitEdit>;

export const Exec = z.strictObject({
  verb: z.literal('exec'),
  target: WorkloadRef.extend({ uid: z.string() }),
  container: z.string(),
  argv: z.array(z.string()).min(1),
  timeout: Span,
  reverse: z.array(z.string()).min(1).optional(),
});
export type Exec = z.infer<typeof Exec>;

export const Step = z.union([ClusterEdit, GitEdit, Exec]);
export type Step = z.infer<typeof Step>;

/** The `before` and `after` of a rollback in the cluster: a pod template, by reference. */
export const RevisionRef = z.strictObject({
  revision: z.int(),
  digest: z.string(),
  images: z.array(z.string()),
});
export type RevisionRef = z.infer<typeof RevisionRef>;

/** Where in git a change has to be made. `undeclared` says that git does not set the field at all. */
export const Plan = z.union([
  GitEdit.pick({ files: true, diff: true }),
  z.strictObject({ undeclared: z.literal(true) }),
  z.strictObject({ cannot: z.string() }),
]);
export type Plan = z.infer<typeof Plan>;
