import type { Kind, ObjectOf } from '../core/kinds/kinds.ts';
import type { KubeObject } from '../core/kinds/objects.ts';

export interface InformerState<T> {
  items: T[];
  /** The version of the cluster that it shows. Left out until the first list is in. */
  version?: string;
  /** Why it may be out of date or incomplete. */
  error?: string;
}

/** Keeps itself up to date, through any failure, until it is stopped. */
export interface Informer<T> {
  read(): InformerState<T>;
  stop(): void;
}

/** Is told of each version of each object, in order. It keeps and changes none of them. */
export interface Follower {
  /** A list begins, at the start or because the server has forgotten what came after the last version. */
  listing(): void;
  listed(objects: KubeObject[]): void;
  /** The list is whole, so an object that it did not hold is gone. */
  listEnded(version: string): void;
  /** `late` marks what happened while nothing was watching, and is being played back. */
  changed(object: KubeObject, how: { deleted: boolean; late: boolean }): void;
  /** The watch is open. With a version, all that has happened until now has been told. */
  watching(version?: string): void;
  /** It will try again. A `Refusal` is a missing permission. */
  failed(error: unknown): void;
}

export interface ClusterFollower {
  /** Tells one cluster from another, whatever a context is called. */
  cluster?: string;
  /**
   * Goes on from `version`, or lists if there is none, until what it returns is called. A custom kind
   * that is not installed has no objects. Of a kind that holds secrets it gives no values and no annotations.
   */
  follow(
    kind: Kind,
    namespace: string,
    version: string | undefined,
    follower: Follower,
  ): () => void;
}

export interface ClusterWatcher {
  /**
   * Holds only what `keep` makes of each object, so a healthy cluster of any size costs nothing. An
   * empty namespace is all of them. `settled` is called when it starts or stops being up to date.
   */
  watch<K extends Kind, T>(
    kind: K,
    namespace: string,
    keep: (object: ObjectOf<K>) => T[],
    settled: () => void,
  ): Informer<T>;
}
