import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { Revision } from '../../api/v1/workload.ts';
import { familyOf } from '../../kinds/family.ts';
import { latestRelease, summariseRevisions } from '../../kinds/revisions.ts';
import { defineTool, kubectlName, type Change } from '../definition.ts';
import { FAMILY_PERMISSIONS } from './workload.ts';

/** The one container whose image changed, or else the one in which anything did. */
function changedContainer({ changed }: Revision): string | undefined {
  const images = changed.filter((field) => field.endsWith('.image'));
  const names = new Set(
    (images.length > 0 ? images : changed).map(
      (field) => /^(?:initC|c)ontainers\.([^.]+)\./.exec(field)?.[1],
    ),
  );
  return names.size === 1 ? [...names][0] : undefined;
}

function changeOf(revision: Revision, workload: WorkloadRef): Change {
  const { number, changed, diff = [] } = revision;
  const fields = changed.map((field) => {
    const { from, to } = diff.find((change) => change.field === field) ?? {};
    // The pull request's own diff shows the images.
    return to === undefined || field.endsWith('.image')
      ? field
      : `${field} (${from ?? 'unset'} → ${to})`;
  });
  const container = changedContainer(revision);
  return {
    item: String(number),
    at: revision.rolledOutAt,
    what: `revision ${number} changed ${fields.join(', ')}`,
    target: container === undefined ? undefined : { ...workload, container },
    keys: changed.flatMap((field) => /\.env\.(.+)/.exec(field)?.[1] ?? []),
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
    suspects(revisions, workload) {
      const release = latestRelease(revisions);
      return release ? [changeOf(release.first, workload)] : [];
    },
  },
});
