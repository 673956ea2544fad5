import type { Json } from '../base/json.ts';
import { uniqueBy } from '../base/lists.ts';
import type { Path } from '../base/path.ts';
import { mappingAt } from '../base/select.ts';

/** Any object, including one of a kind that has no definition. */
export interface ObjectRef<K extends string = string> {
  kind: K;
  /** Empty for an object that is in no namespace. */
  namespace: string;
  name: string;
}

/** Each once, in the order that they first appear. */
export function distinctRefs<R extends ObjectRef>(refs: (R | undefined)[]): R[] {
  const given = refs.filter((ref) => ref !== undefined);
  return uniqueBy(given, describeRef);
}

export function describeRef(ref: ObjectRef): string {
  return ref.namespace === ''
    ? `${ref.kind} ${ref.name}`
    : `${ref.kind} ${ref.namespace}/${ref.name}`;
}

export function sameRef(a: ObjectRef, b: ObjectRef): boolean {
  return describeRef(a) === describeRef(b);
}

// The types here and in each definition name only the fields that Pullcord reads. The values are the API server's JSON,
// whole, so that a rollback carries over fields that this version has never heard of.

export interface Metadata {
  name: string;
  namespace: string;
  uid: string;
  resourceVersion: string;
  generation?: number;
  creationTimestamp: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name: string; uid: string; controller?: boolean }[];
  managedFields?: { manager?: string; time?: string; fieldsV1?: object }[];
}

export interface KubeObject {
  metadata: Metadata;
}

export function annotationPath(key: string): Path {
  return ['metadata', 'annotations', key];
}

export function annotationsLike(object: unknown, keys: RegExp): Path[] {
  return Object.keys(mappingAt(object, 'metadata.annotations'))
    .filter((key) => keys.test(key))
    .map(annotationPath);
}

/** Whether an edit at this path can change a label whose key matches. */
export function touchesLabel(
  [first = 'metadata', second = 'labels', key]: Path,
  keys: RegExp,
): boolean {
  return first === 'metadata' && second === 'labels' && (typeof key !== 'string' || keys.test(key));
}

export function controllerOf({ ownerReferences, namespace }: Metadata): ObjectRef | undefined {
  const { kind, name = '' } = ownerReferences?.find(({ controller }) => controller) ?? {};
  // A static pod belongs to its node, which is in no namespace.
  return kind ? { kind, namespace: kind === 'Node' ? '' : namespace, name } : undefined;
}

export function ownedBy(child: KubeObject, owner: KubeObject): boolean {
  return child.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** No selector selects nothing, and an empty one everything. */
export function selects(
  selector: LabelSelector | undefined,
  labels: Record<string, string> = {},
): boolean {
  if (!selector) return false;
  const { matchLabels = {}, matchExpressions = [] } = selector;
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const has = key in labels && (values?.includes(labels[key] ?? '') ?? true);
      return has === (operator === 'In' || operator === 'Exists');
    })
  );
}

export interface PodTemplate {
  metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: {
    containers: Container[];
    initContainers?: Container[];
    volumes?: { persistentVolumeClaim?: { claimName: string } }[];
  };
}

export interface Container {
  name: string;
  image: string;
  [field: string]: Json;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

export interface Workload extends KubeObject {
  spec: {
    replicas?: number;
    paused?: boolean;
    podManagementPolicy?: string;
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
    selector: LabelSelector;
    template: PodTemplate;
    volumeClaimTemplates?: { metadata: { name: string } }[];
  };
  status?: {
    observedGeneration?: number;
    replicas?: number;
    readyReplicas?: number;
    updatedReplicas?: number;
    desiredNumberScheduled?: number;
    currentNumberScheduled?: number;
    numberReady?: number;
    updatedNumberScheduled?: number;
    conditions?: Condition[];
  };
}
