import { WORKLOAD_KINDS, WorkloadRef } from '../api/v1/refs.ts';
import type { Json } from '../base/json.ts';

/** Any object, including an owner of a kind that Pullcord cannot read. */
export interface AnyRef {
  kind: string;
  namespace: string;
  name: string;
}

export function isWorkload(ref: AnyRef): ref is WorkloadRef {
  return (WORKLOAD_KINDS as readonly string[]).includes(ref.kind);
}

/** Each once, in the order that they first appear. */
export function distinctRefs<R extends AnyRef>(refs: (R | undefined)[]): R[] {
  const found = refs.filter((ref) => ref !== undefined);
  return [...new Map(found.map((ref) => [describeRef(ref), ref])).values()];
}

/** What the API and RBAC call a kind. */
export function resourceOf(kind: Kind): string {
  return kind.toLowerCase() + (kind.endsWith('s') ? 'es' : 's');
}

export function describeRef(ref: AnyRef): string {
  return ref.namespace === ''
    ? `${ref.kind} ${ref.name}`
    : `${ref.kind} ${ref.namespace}/${ref.name}`;
}

export function sameRef(a: ObjectRef, b: ObjectRef): boolean {
  return describeRef(a) === describeRef(b);
}

// The types below name only the fields that Pullcord reads. The values are the API server's JSON,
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

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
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

export interface Workload {
  metadata: Metadata;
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

export interface ReplicaSet {
  metadata: Metadata;
  spec: { template: PodTemplate };
}

export interface ControllerRevision {
  metadata: Metadata;
  revision: number;
  data: { spec: { template: PodTemplate } };
}

export interface ContainerStatus {
  name: string;
  ready: boolean;
  restartCount: number;
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface ContainerState {
  waiting?: { reason?: string };
  terminated?: { reason?: string; exitCode?: number; finishedAt?: string };
}

export interface Pod {
  metadata: Metadata;
  spec?: PodTemplate['spec'] & { nodeName?: string };
  status?: {
    phase?: string;
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
    initContainerStatuses?: ContainerStatus[];
  };
}

export interface ClusterEvent {
  metadata: Metadata;
  involvedObject: { kind?: string; name?: string; uid?: string };
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
  eventTime?: string | null;
}

export interface Autoscaler {
  metadata: Metadata;
  spec: {
    scaleTargetRef: { kind: string; name: string };
    minReplicas?: number;
    maxReplicas: number;
  };
}

/** An Argo Rollout can take over a Deployment by naming it. */
export interface Rollout {
  metadata: Metadata;
  spec: { workloadRef?: { kind?: string; name?: string } };
}

export interface DisruptionBudget {
  metadata: Metadata;
  spec: {
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    selector?: LabelSelector;
  };
}

/** A Kubernetes Service. Elsewhere, a service is what a workload runs. */
export interface KubeService {
  metadata: Metadata;
  spec?: {
    selector?: Record<string, string>;
    ports?: { name?: string; port: number }[];
    clusterIP?: string;
    externalName?: string;
  };
}

interface IngressBackend {
  service?: { name: string };
}

export interface Ingress {
  metadata: Metadata;
  spec?: {
    defaultBackend?: IngressBackend;
    rules?: {
      host?: string;
      http?: { paths: { path?: string; pathType?: string; backend: IngressBackend }[] };
    }[];
  };
}

interface RouteBackend {
  kind?: string;
  name: string;
  namespace?: string;
  weight?: number;
}

/** The Gateway API's. */
export interface HttpRoute {
  metadata: Metadata;
  spec?: {
    hostnames?: string[];
    rules?: {
      matches?: { path?: { type?: string; value?: string } }[];
      backendRefs?: RouteBackend[];
    }[];
  };
}

/** Traefik's. */
export interface IngressRoute {
  metadata: Metadata;
  spec?: { routes?: { match: string; services?: RouteBackend[] }[] };
}

export interface Quota {
  metadata: Metadata;
  spec?: { scopes?: string[]; scopeSelector?: object };
  status?: { hard?: Record<string, string>; used?: Record<string, string> };
}

/** Every kind that Pullcord can read. Secret is not one of them. */
export interface Objects {
  Deployment: Workload;
  StatefulSet: Workload;
  DaemonSet: Workload;
  ReplicaSet: ReplicaSet;
  ControllerRevision: ControllerRevision;
  Pod: Pod;
  Event: ClusterEvent;
  HorizontalPodAutoscaler: Autoscaler;
  PodDisruptionBudget: DisruptionBudget;
  ResourceQuota: Quota;
  ConfigMap: { metadata: Metadata; data?: Record<string, string> };
  Node: {
    metadata: Metadata;
    spec?: { unschedulable?: boolean };
    status?: { conditions?: Condition[] };
  };
  Rollout: Rollout;
  Job: { metadata: Metadata };
  CronJob: { metadata: Metadata };
  Service: KubeService;
  Ingress: Ingress;
  HTTPRoute: HttpRoute;
  IngressRoute: IngressRoute;
}

/** A cluster has these only if someone installed them. */
export const CUSTOM_KINDS: Kind[] = ['Rollout', 'HTTPRoute', 'IngressRoute'];

export type Kind = keyof Objects;

export interface ObjectRef<K extends Kind = Kind> {
  kind: K;
  /** Empty for a Node. */
  namespace: string;
  name: string;
}
