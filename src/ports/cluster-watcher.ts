import type { Kind, ObjectOf } from '../core/kinds/kinds.ts';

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
