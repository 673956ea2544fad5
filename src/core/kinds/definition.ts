import type { Signal } from '../api/v1/incident.ts';
import type { Path } from '../base/path.ts';
import type { Duration, Time } from '../base/time.ts';
import type { KubeObject, Workload } from './objects.ts';
import type { Reference } from './reference.ts';

/** All that Pullcord knows of one Kubernetes kind. `T` names the fields that it reads. */
export interface KindDefinition<K extends string = string, T extends KubeObject = KubeObject> {
  kind: K;
  /** One sentence, for the reference page. */
  description: string;
  /** The core API's group is empty. `scope` is for a kind whose objects are in no namespace. */
  api: { group: string; version: string; plural: string; scope?: 'cluster' };
  /** A cluster has it only if someone installed it. */
  custom?: true;
  /** The permissions that Pullcord always asks for. Watches and verbs add what they need. */
  reads: ('get' | 'list')[];
  /** Whether a step may patch it. */
  editable?: true;
  /** An alert about one is about its controller, if it has one. */
  partOfOwner?: true;
  /** Whether `pullcord discover` lists it, and fails if it may not. */
  discovery?: 'required' | 'optional';
  alerts?: {
    /** The labels by which an alert names one. */
    labels?: string[];
    /** A pod's own series can carry those labels too, so they count after the pod. */
    afterPod?: true;
    /** Whether `detection.labels` can say that a label names one. */
    configurable?: true;
  };
  /** For whatever runs pods. */
  pods?: {
    /** The path of its pod template, which is empty for a pod itself. */
    template: string;
    names?: PodNames;
    /** Its pods run to an end, and serve no requests. */
    finish?: true;
  };
  workload?: WorkloadTraits;
  /** Left out, changes to it are not journalled. */
  journal?: JournalTraits;
  /** Left out, it is never restored. */
  restore?: RestoreTraits;
  /** The objects that this one points at, besides those that its pods do. */
  references?(object: T): Reference[];
  /** What the object shows to be wrong. A kind that has this is watched. */
  symptoms?(object: T, waits: Waits, now: Time): Symptom[];
}

// The functions of these traits take an object as the journal keeps it, or as the API server gives it.

export interface JournalTraits {
  /** What is authored. With `nothing`, its objects hold secrets, and no reader gets or lists one. */
  notes: 'fields' | 'labels' | 'nothing';
  /** What controllers write there as a matter of course, besides status. The empty path is all of it. */
  routine?(object: unknown): Path[];
}

export interface RestoreTraits {
  /** One is never deleted or created, since its data would not come back with it. */
  holdsData?: true;
  /** It can keep pods from being created, and their controller then waits longer before each try. */
  admitsPods?: true;
  /** Why an edit at this path is left to a person, as a clause. The empty path is the whole object. */
  guarded?(path: Path): string | undefined;
  /** Whether `to` allows something that `from` does not. Either is left out where there is no object. */
  loosens?(from: unknown, to: unknown): boolean;
}

/** As in `backup-29012345-x7k2p`, `cart-7d9c6b5f4-x7k2p`, `db-0` and `agent-x7k2p`. */
export type PodNames = 'scheduled' | 'hashed' | 'numbered' | 'random';

/** What sets one kind of workload apart from the others. */
export interface WorkloadTraits {
  /** Whether `spec.replicas` sets its number of pods. */
  scalable: boolean;
  /** It is on a node because the node exists, so a cordon does not concern it. */
  onEveryNode?: true;
  /** The kind in which its controller keeps earlier pod templates. */
  revisions: 'ReplicaSet' | 'ControllerRevision';
  rollout: {
    /** What the API server fills in where these two are left out. */
    maxUnavailable: string;
    maxSurge: string;
    /** Whether a percentage of unavailable pods is rounded up. */
    roundsUp?: true;
    /** Its controller reports a rollout that is past its deadline, so Pullcord need not time it. */
    hasDeadline?: true;
  };
  /** Its pods, if its status does not count them as a Deployment's does. */
  counts?(workload: Workload): Partial<Record<'wanted' | 'total' | 'updated' | 'ready', number>>;
  /** Whether its controller adds and replaces no pod while another is not ready. */
  waitsForEachPod?(workload: Workload): boolean;
}

/** What one object shows. Those with the same name and owner are one signal. */
export interface Symptom {
  name: string;
  /** The object, or for a pod its controller, since the pod may be replaced by another as sick. */
  owner: string;
  /** Left out, it raises nothing, but is no recovery either. */
  raises?: Pick<Signal, 'severity' | 'summary' | 'labels' | 'facts'> & { after: Duration };
  /** When it stops counting, even if the object does not change. */
  until?: Time;
  /** While this changes, the wait starts again. */
  progress?: string;
}

/** How long a symptom must last to be raised, as `sources.kubernetes` sets it. */
export type Waits = Record<'for' | 'pendingFor' | 'stuckAfter', Duration>;
