import { EVERY_NAMESPACE } from '../../core/kinds/cluster-reader.ts';
import { findKind } from '../../core/kinds/kinds.ts';
import type { KubeObject } from '../../core/kinds/objects.ts';
import type { Follower } from '../../ports/cluster-watcher.ts';
import type { ObjectStore, Stored } from './store.ts';

/** How many changes the server remembers. A watch from before them has expired. */
const REMEMBERED = 500;

interface Watch {
  kind: string;
  namespace: string;
  follower: Follower;
}

function covers({ kind, namespace }: Watch, change: Stored): boolean {
  const isInside = [EVERY_NAMESPACE, change.object.metadata.namespace].includes(namespace);
  return kind === change.kind && isInside;
}

function visible(kind: string, object: KubeObject): KubeObject {
  if (findKind(kind)?.journal?.notes !== 'nothing') return object;
  return { metadata: { ...object.metadata, annotations: undefined } };
}

/** Tells followers of each change to a journalled kind, as it is stored. */
export class Watches {
  readonly #store: ObjectStore;
  readonly #open = new Set<Watch>();
  #recent: Stored[] = [];
  #forgottenUpTo = 0;

  constructor(store: ObjectStore) {
    this.#store = store;
    store.onChange = (change) => {
      if (!findKind(change.kind)?.journal) return;
      if (this.#recent.push(change) > REMEMBERED)
        this.#forgottenUpTo = Number(this.#recent.shift()?.object.metadata.resourceVersion);
      for (const watch of this.#open) this.#tell(watch, change, false);
    };
  }

  follow(watch: Watch, version: string | undefined): () => void {
    const { kind, namespace, follower } = watch;
    if (version === undefined || Number(version) < this.#forgottenUpTo) {
      follower.listing();
      follower.listed(this.#store.list(kind, namespace).map((object) => visible(kind, object)));
      follower.listEnded(this.#store.version);
    } else {
      for (const change of this.#recent)
        if (Number(change.object.metadata.resourceVersion) > Number(version))
          this.#tell(watch, change, true);
    }
    follower.watching(this.#store.version);
    this.#open.add(watch);
    return () => void this.#open.delete(watch);
  }

  /** Forgets every change so far, so that a follower that has fallen behind has to list again. */
  expire(): void {
    this.#recent = [];
    this.#forgottenUpTo = Number(this.#store.version);
  }

  #tell(watch: Watch, change: Stored, late: boolean): void {
    const { kind, object, deleted } = change;
    if (covers(watch, change)) watch.follower.changed(visible(kind, object), { deleted, late });
  }
}
