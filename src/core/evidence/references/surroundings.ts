import type { WorkloadRef } from '../../api/v1/refs.ts';
import { unique } from '../../base/lists.ts';
import type { IsWhole } from '../../kinds/broken-references.ts';
import type { ClusterReader } from '../../kinds/cluster-reader.ts';
import { definitionOf } from '../../kinds/kinds.ts';
import { ObjectIndex } from '../../kinds/object-index.ts';
import { describeRef, type KubeObject, type ObjectRef } from '../../kinds/objects.ts';
import { named, type Declared } from '../../kinds/reference.ts';

/** The lists that are on their way. An investigation asks about many suspects at once. */
const underWay = new WeakMap<ClusterReader, Map<string, Promise<Declared[]>>>();

/** The items of a list do not name their kind. */
function declared(kind: string, object: KubeObject): Declared {
  const { namespace = '' } = object.metadata as Partial<KubeObject['metadata']>;
  return { ...object, kind, metadata: { ...object.metadata, namespace } };
}

function sharedList(
  cluster: ClusterReader,
  kind: string,
  namespace: string,
  labels?: Record<string, string>,
): Promise<Declared[]> {
  const lists = underWay.get(cluster) ?? new Map<string, Promise<Declared[]>>();
  underWay.set(cluster, lists);
  const key = JSON.stringify([kind, namespace, labels]);
  const list =
    lists.get(key) ??
    cluster
      .list(kind, namespace, labels)
      .then((objects) => objects.map((object) => declared(kind, object)))
      .finally(() => lists.delete(key));
  lists.set(key, list);
  return list;
}

/** What has been read around one workload so far. A read that fails is noted, and spoils no other. */
export class Surroundings {
  objects: Declared[] = [];
  readonly #cluster: ClusterReader;
  readonly #namespace: string;
  /** Whether each read worked. One of a whole kind has no name. */
  readonly #reads = new Map<string, boolean>();
  readonly #unread: string[] = [];

  constructor(cluster: ClusterReader, { namespace }: WorkloadRef) {
    this.#cluster = cluster;
    this.#namespace = namespace;
  }

  readonly isWhole: IsWhole = (kind, { namespace, name = '' }) =>
    [name, ''].some((each) => this.#reads.get(describeRef({ kind, namespace, name: each })));

  get index(): ObjectIndex {
    return new ObjectIndex(this.objects);
  }

  get unread(): string[] {
    return unique(this.#unread).sort();
  }

  list(kind: string, within = this.#namespace, labels?: Record<string, string>): Promise<void> {
    const namespace = definitionOf(kind).api.scope ? '' : within;
    return this.add(kind, () => sharedList(this.#cluster, kind, namespace, labels), namespace);
  }

  get(ref: ObjectRef): Promise<void> {
    return this.#once(ref, named(ref), async () => {
      const object = await this.#cluster.get(ref);
      return object ? [declared(ref.kind, object)] : [];
    });
  }

  /** `read` gives all the objects of a kind in a namespace. */
  add(kind: string, read: () => Promise<Declared[]>, namespace = this.#namespace): Promise<void> {
    const where = ['', this.#namespace].includes(namespace) ? '' : ` in ${namespace}`;
    return this.#once(
      { kind, namespace, name: '' },
      `${definitionOf(kind).api.plural}${where}`,
      read,
    );
  }

  async #once(ref: ObjectRef, what: string, read: () => Promise<Declared[]>): Promise<void> {
    if (this.#reads.has(describeRef(ref))) return;
    this.#reads.set(describeRef(ref), false);
    try {
      const found = await read();
      this.objects = this.objects.concat(found);
      this.#reads.set(describeRef(ref), true);
    } catch {
      this.#unread.push(what);
    }
  }
}
