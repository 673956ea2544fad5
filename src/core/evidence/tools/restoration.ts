import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { Restoration, type LaggingPods, type RestoredObject } from '../../api/v1/restoration.ts';
import { Refusal } from '../../base/errors.ts';
import { same } from '../../base/json.ts';
import { groupBy } from '../../base/lists.ts';
import { authoredOf } from '../../journal/authored.ts';
import type { JournalReader } from '../../journal/reader.ts';
import { editsBetween, REPLICAS } from '../../journal/swaps.ts';
import { rolloutsHeld } from '../../kinds/define-workload.ts';
import { ROOT_CERTIFICATE } from '../../kinds/definitions/config-map.ts';
import { findOwner, listWorkloads, revisionsOf } from '../../kinds/family.ts';
import { isWorkload, WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import {
  describeRef,
  sameRef,
  type KubeObject,
  type Metadata,
  type ObjectRef,
  type Workload,
} from '../../kinds/objects.ts';
import { gitDeclaresRestart, workloadOf } from '../../kinds/ownership.ts';
import { may } from '../../kinds/permissions.ts';
import { Ties } from '../../kinds/ties.ts';
import { sealerOf } from '../../redact/seal.ts';
import { defineTool, type ReadContext } from '../definition.ts';
import { isPullcords } from '../restoration/off-limits.ts';
import { planRestore, type Rewound } from '../restoration/plan.ts';
import { noticesAtOnce, replacementsFor } from '../restoration/pods.ts';
import { inWritingOrder, whyNotWritten, writesFor } from '../restoration/writes.ts';

/** Limit: A restore whose edits are longer than this is declined, since they must fit in a proposal. */
const MAX_LENGTH = 100_000;

/** Only the kinds that the catalog lists come with `get`, and the journal lists them all. */
async function liveObject(
  ref: ObjectRef,
  { cluster }: ReadContext,
): Promise<KubeObject | undefined> {
  try {
    return await cluster.get(ref);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const all = await cluster.list(ref.kind, ref.namespace);
    return all.find(({ metadata }) => metadata.name === ref.name);
  }
}

/** It throws, since the journal is most likely a moment behind, and a failed source is asked again. */
function checkAgrees({ entry: { target }, now }: Rewound, live: KubeObject | undefined): void {
  const differences = editsBetween(now, (live && authoredOf(target.kind, live)) ?? null);
  if (differences.some(({ path }) => !same(path, REPLICAS)))
    throw new Error(`${describeRef(target)} is not as the journal last saw it`);
}

function declaredAs(
  ref: ObjectRef,
  object: KubeObject,
  { config }: ReadContext,
): string[] | undefined {
  const components = isWorkload(ref) ? config.componentsSelecting(ref, object as Workload) : [];
  return components.length > 0 ? components.map(({ name }) => name) : undefined;
}

async function whoseIs(
  ref: ObjectRef,
  object: KubeObject,
  context: ReadContext,
): Promise<Pick<RestoredObject, 'owner' | 'declaredAs'>> {
  const owner = await findOwner(context.cluster, ref, object.metadata);
  return { owner, declaredAs: declaredAs(ref, object, context) };
}

/** An object that will still be there afterwards. */
async function anchorFor(
  workload: WorkloadRef,
  plan: Rewound[],
  context: ReadContext,
): Promise<RestoredObject['anchor']> {
  const isLasting = !plan.some(({ entry, goal }) => !goal && sameRef(entry.target, workload));
  const everywhere = { kind: 'ConfigMap', namespace: workload.namespace, name: ROOT_CERTIFICATE };
  for (const ref of isLasting ? [workload, everywhere] : [everywhere]) {
    const found = await liveObject(ref, context);
    if (found) return { ...ref, uid: found.metadata.uid };
  }
  return undefined;
}

/** To write what another service is using is to change that service. One that reads it only at start is left running. */
function othersServed(object: Rewound, own: WorkloadRef, ties: Ties): WorkloadRef[] {
  const users = ties.reachOf(object.entry.target);
  const others = users.filter((user) => !sameRef(user, own));
  const isShared = others.length < users.length;
  return isShared ? others.filter((user) => noticesAtOnce(user, object, ties)) : others;
}

async function restoredObjects(
  workload: WorkloadRef,
  plan: Rewound[],
  ties: Ties,
  context: ReadContext & { journal: JournalReader },
): Promise<RestoredObject[] | string> {
  const sealer = sealerOf(context.journal, context.config.redact);
  const objects: RestoredObject[] = [];
  for (const each of inWritingOrder(plan)) {
    const { uid, ...ref } = each.entry.target;
    const live = await liveObject(ref, context);
    checkAgrees(each, live);
    const revisions =
      live && isWorkload(ref) ? await revisionsOf(context.cluster, ref, live as Workload) : [];
    const why = whyNotWritten(each, revisions);
    const writes = why ?? (await writesFor(each, sealer));
    if (typeof writes === 'string')
      return each === plan[0] ? writes : `${describeRef(ref)} must go back with it, and ${writes}`;
    // What owned an object that is gone is known from its entry.
    const gone = { ...each.goal, metadata: each.goal?.metadata as Metadata };
    const whose = await whoseIs(ref, live ?? gone, context);
    const served = othersServed(each, workload, ties).map(async (other) => {
      const found = await context.cluster.get(other);
      return { ...other, declaredAs: found && declaredAs(other, found, context) };
    });
    const serves = served.length > 0 ? await Promise.all(served) : undefined;
    for (const write of writes) {
      const isWhole = write.edits[0]?.path.length === 0;
      const anchor = isWhole ? await anchorFor(workload, plan, context) : undefined;
      if (isWhole && !anchor) return 'its namespace has no object that could keep the stamps';
      const target = { ...ref, uid: live?.metadata.uid ?? uid };
      const owner = whose.owner ?? (live ? undefined : each.entry.owner);
      objects.push({ target, ...write, anchor, ...whose, owner, serves });
    }
  }
  return JSON.stringify(objects).length > MAX_LENGTH ? 'it is too large for a proposal' : objects;
}

async function laggingPods(
  own: WorkloadRef,
  plan: Rewound[],
  ties: Ties,
  context: ReadContext,
): Promise<LaggingPods[]> {
  const { cluster, now, since } = context;
  const [workloads, pods] = await Promise.all([
    listWorkloads((kind) => cluster.list(kind, own.namespace)),
    cluster.list('Pod', own.namespace),
  ]);
  const present = pods.filter(
    ({ metadata, status }) => !metadata.deletionTimestamp && status?.phase !== 'Failed',
  );
  const podsOf = groupBy(present, (pod) => {
    const ref = workloadOf(pod);
    return ref && describeRef(ref);
  });
  const lagging: LaggingPods[] = [];
  for (const { ref, ...workload } of workloads) {
    if (isPullcords(workload.metadata)) continue;
    const consumer = {
      ref,
      workload,
      pods: podsOf.get(describeRef(ref)) ?? [],
      ties,
      troubledSince: sameRef(ref, own) ? since : undefined,
    };
    for (const replacement of replacementsFor(consumer, plan, now)) {
      const target = { ...ref, uid: workload.metadata.uid };
      const held =
        replacement.pods === 'all' && gitDeclaresRestart(workload.metadata)
          ? 'its manifests set the restart annotation'
          : rolloutsHeld(workload);
      lagging.push({ target, ...replacement, ...(await whoseIs(ref, workload, context)), held });
    }
  }
  const isOwn = ({ target }: LaggingPods): number => Number(sameRef(target, own));
  return lagging.sort((a, b) => isOwn(b) - isOwn(a));
}

export const restorationTool = defineTool({
  name: 'restoration',
  description: 'The exact edits that would undo a change, and the pods that would not follow them.',
  arguments: WorkloadRef.extend({ change: z.string().describe('The id of a journal entry.') }),
  result: Restoration,
  role: 'background',
  permissions: may('list', [
    ...WORKLOAD_KINDS,
    'Pod',
    'ReplicaSet',
    'ControllerRevision',
    'Rollout',
  ]),
  async read({ change, ...workload }, context) {
    const { journal } = context;
    const none = { objects: [], lagging: [] };
    if (!journal) return { ...none, cannot: 'only a running Pullcord keeps a journal' };
    const [entries, known, { blind }] = await Promise.all([
      journal.entries(workload.namespace, 0),
      journal.objects(workload.namespace),
      journal.coverage(workload.namespace),
    ]);
    const blamed = entries.find(({ id }) => id === change);
    if (!blamed) return { ...none, cannot: 'the journal no longer has that change' };
    const isWhole = (kind: string): boolean => !blind.some((each) => each.kind === kind);
    const noted = { entries, objects: known, isWhole };

    const { plan, cannot, breaks } = planRestore(blamed, noted);
    const ties = new Ties([...known, ...plan.flatMap(({ goal }) => goal ?? [])]);
    const objects =
      cannot ?? (await restoredObjects(workload, plan, ties, { ...context, journal }));
    if (typeof objects === 'string') return { ...none, cannot: objects, breaks };
    return { breaks, objects, lagging: await laggingPods(workload, plan, ties, context) };
  },
  command: (ref, config) => `pullcord changes ${config.serviceName(ref)}`,
  prose: ['cannot', 'breaks'],
});
