import { Refusal } from '../../../core/base/errors.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import type { Pod } from '../../../core/kinds/definitions/pod.ts';
import { listWorkloads, type ListedWorkload } from '../../../core/kinds/family.ts';
import { definitionOf, type ObjectOf } from '../../../core/kinds/kinds.ts';
import { describeRef, type ObjectRef } from '../../../core/kinds/objects.ts';

/** After this many narrow reads of one sort, one wide read answers the rest. */
const FEW = 10;

/** Where the wide read is refused, narrow ones go on up to this many. */
const MOST = 200;

/**
 * The cluster, for one batch of alerts. Nothing is read twice, and the number of reads depends on the
 * kinds and the watched namespaces, however many alerts there are.
 */
export class Reads {
  readonly #cluster: ClusterReader;
  readonly watched: string[] | undefined;
  readonly #answers = new Map<string, Promise<unknown>>();
  readonly #counts = new Map<string, number>();
  #outage: Error | undefined;

  constructor(cluster: ClusterReader, watched: string[] | undefined) {
    this.#cluster = cluster;
    this.watched = watched;
  }

  watches(namespace: string): boolean {
    return this.watched?.includes(namespace) ?? true;
  }

  get<K extends string>(ref: ObjectRef<K>): Promise<ObjectOf<K> | undefined> {
    const { kind, namespace, name } = ref;
    const listed = async (): Promise<ObjectOf<K> | undefined> => {
      const byName = await this.#once(`index ${kind} ${namespace}`, async () => {
        const objects = await this.list(kind, namespace);
        return new Map(objects.map((object) => [object.metadata.name, object]));
      });
      return byName.get(name);
    };
    // One of a kind that Pullcord may not `get` is found in a list.
    return definitionOf(kind).reads.includes('get')
      ? this.#either(`get ${kind}`, describeRef(ref), () => this.#cluster.get(ref), listed)
      : listed();
  }

  /** With no namespace, it lists all that are watched. */
  async list<K extends string>(kind: K, namespace?: string): Promise<ObjectOf<K>[]> {
    const read = (where: string): Promise<ObjectOf<K>[]> =>
      this.#once(`list ${kind} ${where}`, () => this.#ask(() => this.#cluster.list(kind, where)));
    if (namespace === undefined)
      return this.#once(`all ${kind}`, async () =>
        (await Promise.all((this.watched ?? ['']).map(read))).flat(),
      );
    if (this.watched?.includes(namespace)) return read(namespace);
    return this.#either(
      `list ${kind}`,
      `in ${namespace}`,
      () => this.#cluster.list(kind, namespace),
      async () => (await read('')).filter(({ metadata }) => metadata.namespace === namespace),
    );
  }

  workloads(namespace?: string): Promise<ListedWorkload[]> {
    return this.#once(`workloads ${namespace ?? ''}`, () =>
      listWorkloads((kind) => this.list(kind, namespace)),
    );
  }

  podsOn(node: string): Promise<Pod[]> {
    const places = this.watched ?? [''];
    return this.#either(
      'pods on',
      node,
      async () =>
        (await Promise.all(places.map((each) => this.#cluster.list('Pod', each, {}, node)))).flat(),
      async () => (await this.list('Pod')).filter(({ spec }) => spec?.nodeName === node),
    );
  }

  #once<T>(key: string, read: () => Promise<T>): Promise<T> {
    if (!this.#answers.has(key)) this.#answers.set(key, read());
    return this.#answers.get(key) as Promise<T>;
  }

  /** After one timeout, a storm must not sit through another for each of its pods. */
  async #ask<T>(read: () => Promise<T>): Promise<T> {
    if (this.#outage) throw this.#outage;
    return read().catch((error: unknown) => {
      if (!(error instanceof Refusal)) this.#outage ??= error as Error;
      throw error;
    });
  }

  #either<T>(
    sort: string,
    what: string,
    narrow: () => Promise<T>,
    wide: () => Promise<T>,
  ): Promise<T> {
    return this.#once(`${sort} ${what}`, () => {
      const count = (this.#counts.get(sort) ?? 0) + 1;
      this.#counts.set(sort, count);
      if (count <= FEW) return this.#ask(narrow);
      return wide().catch((error: unknown) => {
        if (!(error instanceof Refusal) || count > MOST) throw error;
        return this.#ask(narrow);
      });
    });
  }
}
