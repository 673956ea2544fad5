import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { Revision } from '../../api/v1/workload.ts';
import { familyOf } from '../../kinds/family.ts';
import { latestRelease, summariseRevisions } from '../../kinds/revisions.ts';
import { defineTool, kubectlName, type Change } from '../definition.ts';
import { FAMILY_PERMISSIONS } from './workload.ts';

function changeOf({ number, rolledOutAt, changed, diff = [] }: Revision): Change {
  const fields = changed.map((field) => diff.find((each) => each.field === field) ?? { field });
  const described = fields.map(({ field, from, to }) =>
    // The pull request's own diff shows the images.
    to === undefined || field.endsWith('.image') ? field : `${field} (${from ?? 'unset'} → ${to})`,
  );
  return {
    item: String(number),
    sort: 'rollout',
    at: rolledOutAt,
    what: `revision ${number} changed ${described.join(', ')}`,
    fields,
  };
}

export const rolloutsTool = defineTool({
  name: 'rollouts',
  description: 'Its revisions, newest first, with what each changed.',
  arguments: WorkloadRef,
  result: z.array(Revision),
  role: 'live',
  calledFor: 'failing-suspects',
  offered: {},
  permissions: FAMILY_PERMISSIONS,
  async read(ref, { cluster }) {
    const workload = await cluster.get(ref);
    if (!workload) return undefined;
    const { revisions, pods } = await familyOf(cluster, ref, workload);
    return summariseRevisions(revisions, pods);
  },
  command: (ref) => `kubectl rollout history ${kubectlName(ref)}`,
  prose: ['diff'],
  changes: {
    items: (revisions) => revisions.map(({ number }) => String(number)),
    suspects(revisions) {
      const release = latestRelease(revisions);
      return release ? [changeOf(release.first)] : [];
    },
  },
});
