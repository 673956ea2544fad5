import { z } from 'zod';
import { Owner, WorkloadRef } from './refs.ts';
import { ObjectEdit, PodReplacement } from './step.ts';

const Whose = {
  owner: Owner.optional(),
  declaredAs: z
    .array(z.string())
    .optional()
    .describe("The Components that only Backstage's labels tie it to."),
};

const { target, edits, fields, anchor } = ObjectEdit.shape;

export const RestoredObject = z.strictObject({
  target,
  edits,
  fields,
  anchor,
  ...Whose,
  serves: z
    .array(WorkloadRef.extend({ declaredAs: Whose.declaredAs }))
    .optional()
    .describe(
      "The other workloads whose rules apply: those that would notice at once or, if it does not bear on the service's own, all that it bears on.",
    ),
  loosens: z.literal(true).optional().describe('Set when it allows what a limit now forbids.'),
});
export type RestoredObject = z.infer<typeof RestoredObject>;

export const LaggingPods = z.strictObject({
  target: PodReplacement.shape.target,
  pods: PodReplacement.shape.pods,
  ...Whose,
  forGood: z
    .literal(true)
    .optional()
    .describe('Set when they would never catch up. Other pods would, after a back-off.'),
  held: z.string().optional().describe('Why a restart would not replace them.'),
});
export type LaggingPods = z.infer<typeof LaggingPods>;

/** What the `restoration` tool returns. It is the same whichever action asks. */
export const Restoration = z.strictObject({
  cannot: z.string().optional().describe('Why no action can undo the change.'),
  breaks: z
    .string()
    .optional()
    .describe('The reference that would break if only the changed object went back.'),
  objects: z.array(RestoredObject).describe('In the order in which to write them.'),
  lagging: z.array(LaggingPods).describe('The pods that would not follow by themselves.'),
});
export type Restoration = z.infer<typeof Restoration>;
