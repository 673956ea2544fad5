import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { ClusterEdit, Plan, StoredPath } from '../../api/v1/step.ts';
import { same } from '../../base/json.ts';
import { planInGit } from '../../edit/manifests/plan.ts';
import { redactAndCap } from '../../redact/redact.ts';
import { defineTool } from '../definition.ts';

export const manifestsTool = defineTool({
  name: 'manifests',
  description: 'The lines in git that would have to change for some edits to stick.',
  arguments: WorkloadRef.extend({
    plan: z.strictObject({
      repository: z.string().optional(),
      branch: z.string().optional(),
      path: z.string(),
      keys: z.record(z.string(), StoredPath.optional()).optional(),
      changes: z.array(ClusterEdit),
    }),
  }),
  result: Plan,
  role: 'live',
  permissions: [],
  async read({ plan }, { manifests, config }) {
    const planned = planInGit(await manifests.files(plan), plan, plan.changes);
    // Redacting a plan would have the reconciler write "[redacted]" into the manifests.
    const intact =
      'cannot' in planned || same((await redactAndCap(planned, config.redact)).value, planned);
    return intact
      ? planned
      : { cannot: 'the lines to change are too long to keep, or may hold a secret' };
  },
  command: ({ plan }) => `git show ${plan.branch ?? 'HEAD'}:${plan.path}`,
  prose: [],
});
