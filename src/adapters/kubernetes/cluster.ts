import { z } from 'zod';
import { Refusal } from '../../core/base/errors.ts';
import { matches } from '../../core/base/path.ts';
import { itemsAt, textAt } from '../../core/base/select.ts';
import { SECOND, toInstant, type Duration, type Time } from '../../core/base/time.ts';
import { refuseUnlessReplaceable } from '../../core/edit/forbidden.ts';
import { STAMP_MANAGER } from '../../core/edit/stamp.ts';
import { EVERY_NAMESPACE, type ClusterReader } from '../../core/kinds/cluster-reader.ts';
import {
  definitionOf,
  refuseUnlessEditable,
  refuseUnlessReadable,
  type ObjectOf,
} from '../../core/kinds/kinds.ts';
import { describeRef, type ObjectRef } from '../../core/kinds/objects.ts';
import type { ClusterWatcher } from '../../ports/cluster-watcher.ts';
import type { ClusterWriter } from '../../ports/cluster-writer.ts';
import { ApiServer } from './api-server.ts';
import { exec } from './exec.ts';
import type { ClusterOptions } from './kubeconfig.ts';
import { listPages, type Listing } from './pages.ts';
import { failure, isAbsent, isConflict, isDeleted, isUnappliedPatch } from './status.ts';
import { startInformer, type WatchLimits } from './watch.ts';

const FIELD_MANAGER = 'pullcord';

const AnyObject = z.object({ metadata: z.object({ uid: z.string() }) });

/** Throws a `UserError` at once if there is no such cluster to talk to. It makes no request. */
export function connectCluster(
  options: ClusterOptions & { timeLimit?: Duration } = {},
): ClusterReader & ClusterWriter {
  const api = new ApiServer(options, options.timeLimit ?? 30 * SECOND);
  const cluster: ClusterReader & ClusterWriter = {
    async get(ref) {
      refuseUnlessReadable(ref.kind);
      const response = await api.send({ method: 'GET', path: objectPath(ref) });
      if (isAbsent(response)) return undefined;
      if (!AnyObject.safeParse(response.body).success) {
        throw failure(response, `read ${describeRef(ref)}`);
      }
      return response.body as ObjectOf<typeof ref.kind>;
    },

    async list(kind, namespace, labels = {}, node) {
      refuseUnlessReadable(kind);
      const labelSelector = Object.entries(labels)
        .map(([key, value]) => `${key}=${value}`)
        .join(',');
      const fieldSelector = node === undefined ? '' : `spec.nodeName=${node}`;
      const selectors = { labelSelector, fieldSelector };
      const listing = { ...listingOf(kind, namespace), selectors };
      const objects: unknown[] = [];
      for await (const page of listPages(api, listing)) objects.push(...page.items);
      return objects as ObjectOf<typeof kind>[];
    },

    async logs({ pod, container, previous, sinceTime, tailLines, limitBytes }) {
      const query = {
        container,
        timestamps: 'true',
        limitBytes: String(limitBytes),
        ...(previous && { previous: 'true' }),
        ...(sinceTime !== undefined && { sinceTime: toInstant(sinceTime) }),
        ...(tailLines !== undefined && { tailLines: String(tailLines) }),
      };
      const response = await api.send({ method: 'GET', path: `${objectPath(pod)}/log`, query });
      // The kubelet answers 200 for a run whose file it has already removed.
      if (response.code === 200)
        return response.text.startsWith('unable to retrieve container logs')
          ? undefined
          : response.text;
      // 204 is for a pod with no node yet, and 400 for a container that has had no such run.
      if (isAbsent(response) || response.code === 204 || response.code === 400) return undefined;
      throw failure(response, `read the log of ${describeRef(pod)}`);
    },

    async patch({ target, expect, operations, dryRun, sealed, fieldManager = FIELD_MANAGER }) {
      refuseUnlessEditable(target.kind);
      const response = await api.send({
        method: 'PATCH',
        path: objectPath(target),
        query: { fieldManager, ...(dryRun && { dryRun: 'All' }) },
        body: [
          { op: 'test', path: '/metadata/uid', value: expect.uid },
          { op: 'test', path: '/metadata/resourceVersion', value: expect.resourceVersion },
          ...operations,
        ],
      });
      if (AnyObject.safeParse(response.body).success) {
        if (!dryRun && isAppliedOnServer(response.body)) await disown(api, target, response.body);
        return 'applied';
      }
      if (isConflict(response)) return 'conflict';

      const error = failure(response, `change ${describeRef(target)}`, sealed);
      if (!isUnappliedPatch(response)) throw error;

      // A version never comes back. So if it is still the expected one, both tests had passed.
      const live = (await cluster.get(target))?.metadata;
      if (live?.uid !== expect.uid || live.resourceVersion !== expect.resourceVersion)
        return 'conflict';
      const paths = operations.map((operation) => `${operation.op} ${operation.path}`).join(', ');
      throw new Refusal(`${error.message} (a path may not exist: ${paths})`);
    },

    async create({ target, object, dryRun, sealed }) {
      refuseUnlessReplaceable(target.kind);
      const response = await api.send({
        method: 'POST',
        path: collectionPath(target.kind, target.namespace),
        query: { fieldManager: FIELD_MANAGER, ...(dryRun && { dryRun: 'All' }) },
        body: object,
      });
      if (AnyObject.safeParse(response.body).success) {
        // Nothing says how the one that was deleted had been applied.
        if (!dryRun) await disown(api, target, response.body);
        return 'applied';
      }
      // What is absent here is its namespace.
      if (isAbsent(response)) throw new Refusal(`There is no namespace ${target.namespace}.`);
      if (isConflict(response)) return 'conflict';
      throw failure(response, `create ${describeRef(target)}`, sealed);
    },

    async delete({ target, expect, dryRun, sealed }) {
      if (target.kind !== 'Pod') refuseUnlessReplaceable(target.kind);
      const response = await api.send({
        method: 'DELETE',
        path: objectPath(target),
        body: {
          preconditions: expect,
          propagationPolicy: 'Background',
          ...(dryRun && { dryRun: ['All'] }),
        },
      });
      if (isDeleted(response) || AnyObject.safeParse(response.body).success) return 'applied';
      if (isConflict(response)) return 'conflict';
      throw failure(response, `delete ${describeRef(target)}`, sealed);
    },

    exec: (command) => exec(api.config, command),
  };
  return cluster;
}

function isAppliedOnServer(object: unknown): boolean {
  return itemsAt(object, 'metadata.managedFields.*').some(
    (entry) =>
      matches(entry, { operation: 'Apply' }) && !matches(entry, { manager: STAMP_MANAGER }),
  );
}

/**
 * A server-side apply, as Helm 4 makes, fails on a field that another manager has set. So Pullcord
 * gives up the fields that it has just written, which the server allows only in a second request.
 * Limit: If that request is lost, the next server-side apply of those fields needs `--force-conflicts`.
 */
async function disown(api: ApiServer, target: ObjectRef, written: unknown): Promise<void> {
  const index = itemsAt(written, 'metadata.managedFields.*.manager').indexOf(FIELD_MANAGER);
  if (index < 0) return;
  const path = `/metadata/managedFields/${index}`;
  const body = [
    { op: 'test', path: '/metadata/uid', value: textAt(written, 'metadata.uid') },
    { op: 'test', path: `${path}/manager`, value: FIELD_MANAGER },
    { op: 'remove', path },
  ];
  const query = { fieldManager: FIELD_MANAGER };
  // The write itself has been made, and must be reported so.
  await api.send({ method: 'PATCH', path: objectPath(target), query, body }).catch(() => undefined);
}

export function connectWatcher(
  options: ClusterOptions & { limits?: WatchLimits } = {},
): ClusterWatcher {
  const api = new ApiServer(options, 30 * SECOND);
  return {
    watch: (kind, namespace, keep, settled) =>
      startInformer(api, listingOf(kind, namespace), keep, settled, options.limits),
  };
}

/** The time by the API server's clock. Any answer has it, so this needs no permissions. */
export async function clusterTime(options: ClusterOptions): Promise<Time | undefined> {
  const api = new ApiServer(options, 3 * SECOND);
  const { date = '' } = await api.send({ method: 'GET', path: '/version' });
  return Date.parse(date) || undefined;
}

function collectionPath(kind: string, namespace?: string): string {
  const { group, version, plural, scope } = definitionOf(kind).api;
  const root = group ? `/apis/${group}/${version}` : `/api/${version}`;
  if (scope === 'cluster' || namespace === undefined) return `${root}/${plural}`;
  return `${root}/namespaces/${segment(namespace)}/${plural}`;
}

export function listingOf(kind: string, namespace: string): Listing {
  const path = collectionPath(kind, namespace === EVERY_NAMESPACE ? undefined : namespace);
  const what = `each ${kind} in ${namespace || 'the cluster'}`;
  return { path, what, custom: definitionOf(kind).custom };
}

function objectPath(ref: ObjectRef): string {
  return `${collectionPath(ref.kind, ref.namespace)}/${segment(ref.name)}`;
}

function segment(name: string): string {
  // Encoding leaves these as they are, and each would address something else.
  if (['', '.', '..'].includes(name)) throw new Refusal(`"${name}" is not a Kubernetes name.`);
  return encodeURIComponent(name);
}
