import type { Tie } from '../api/v1/change.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { groupBy, unique } from '../base/lists.ts';
import { NOT_A_SERVICE } from './addresses.ts';
import { callsOf } from './calls.ts';
import { ROOT_CERTIFICATE } from './definitions/config-map.ts';
import { findKind, isWorkload } from './kinds.ts';
import { ObjectIndex, referencesOf, textOf } from './object-index.ts';
import { describeRef, distinctRefs, sameRef, type ObjectRef } from './objects.ts';
import { keysOfSelector } from './pod-references.ts';
import { named, refOf, type Declared, type Reference } from './reference.ts';

/** `from` bears on `on`. */
interface Link extends Pick<Reference, 'how' | 'atStart'> {
  from: ObjectRef;
  on: ObjectRef;
  /** The keys or labels of `from` that count. */
  keys?: string[];
}

/** Limit: An object bears on a workload through at most two others, as a role does through a binding and an account. */
const MAX_HOPS = 3;

function runsToAnEnd({ kind }: { kind: string }): boolean {
  return findKind(kind)?.pods?.finish === true;
}

/** A job that has a service's volume or settings may well work on its data. */
function isShared({ kind, name }: ObjectRef): boolean {
  return (
    ['PersistentVolumeClaim', 'ConfigMap', 'Secret'].includes(kind) && name !== ROOT_CERTIFICATE
  );
}

/** Several ways to read one object. */
function merged(ways: Tie[]): Tie {
  const keys = ways.every(({ keys }) => keys) && unique(ways.flatMap(({ keys = [] }) => keys));
  const atStart = ways.every(({ atStart }) => atStart);
  return { how: ways[0]?.how ?? '', ...(keys && { keys }), ...(atStart && { atStart }) };
}

/**
 * Which objects bear on which workloads. It takes a namespace's objects, with those that are in none.
 * The states of one object add up, so a binding that was deleted counts if its last state is given.
 */
export class Ties {
  readonly #index: ObjectIndex;
  readonly #bearers: Map<string, Link[]>;
  readonly #borne: Map<string, Link[]>;

  constructor(objects: readonly Declared[]) {
    const authored = objects.filter(({ kind }) => !findKind(kind)?.partOfOwner);
    // A binding to a group covers an account whether or not accounts can be seen.
    const inUse = authored.flatMap((object) =>
      referencesOf(object).flatMap(({ to }) =>
        to.kind === 'ServiceAccount' && 'name' in to ? to : [],
      ),
    );
    const accounts = distinctRefs(inUse).map(({ kind, ...metadata }) => ({ kind, metadata }));
    this.#index = new ObjectIndex([...authored, ...accounts]);
    const aliases = this.#index
      .ofKind('Service')
      .map(refOf)
      .filter((service) => !NOT_A_SERVICE.test(service.name) && this.#leadsOutside(service));
    const links = authored.flatMap((object) => [
      ...referencesOf(object).flatMap((reference) => this.#linksOf(refOf(object), reference)),
      ...(runsToAnEnd(object) || this.#mayCall(object, aliases) ? this.#callsOf(object) : []),
    ]);
    this.#bearers = groupBy(links, ({ on }) => describeRef(on));
    this.#borne = groupBy(links, ({ from }) => describeRef(from));
  }

  /** For these workloads alone. No other bears on them, so the others are left out, which is much quicker. */
  static around(workloads: ObjectRef[], objects: readonly Declared[]): Ties {
    const isOther = (ref: ObjectRef): boolean =>
      isWorkload(ref) && !workloads.some((each) => sameRef(each, ref));
    return new Ties(objects.filter((object) => !isOther(refOf(object))));
  }

  /** What bears on a workload, by `describeRef`. That includes what it names and is not there. */
  of(workload: ObjectRef): Map<string, Tie> {
    return new Map([...this.#walk(workload)].map(([name, { ways }]) => [name, merged(ways)]));
  }

  bearersOf(workload: ObjectRef): ObjectRef[] {
    return [...this.#walk(workload).values()].map(({ ref }) => ref);
  }

  /** Each way in which an object bears on a workload. One key may be read at start, and another not. */
  waysOf(workload: ObjectRef, object: ObjectRef): Tie[] {
    return this.#walk(workload).get(describeRef(object))?.ways ?? [];
  }

  /** The workloads that an object bears on. A workload reaches itself. */
  reachOf({ kind, namespace, name }: ObjectRef): WorkloadRef[] {
    // What is given may have more fields, which a record would refuse.
    let reached = [{ kind, namespace, name }];
    for (let hops = 0; hops < MAX_HOPS; hops++) {
      const links = reached.flatMap((ref) => this.#borne.get(describeRef(ref)) ?? []);
      reached = distinctRefs([...reached, ...links.map(({ on }) => on)]);
    }
    return reached.filter(isWorkload);
  }

  /** An object counts by its shortest ways alone. */
  #walk(workload: ObjectRef): Map<string, { ref: ObjectRef; ways: Tie[] }> {
    const found = new Map<string, { ref: ObjectRef; ways: Tie[] }>();
    let last = [{ ref: workload, words: workload.name, atStart: true }];
    for (let hops = 0; hops < MAX_HOPS; hops++) {
      const ways = last.flatMap(({ ref, words, atStart }) =>
        (this.#bearers.get(describeRef(ref)) ?? [])
          .filter(({ from }) => !found.has(describeRef(from)))
          .map(({ from, how, keys, ...link }) => ({
            from,
            tie: {
              how: `${how} ${words}`,
              ...(keys && { keys }),
              ...(atStart && link.atStart && { atStart }),
            },
          })),
      );
      last = [...groupBy(ways, ({ from }) => describeRef(from))].flatMap(([name, alike]) =>
        alike.slice(0, 1).map(({ from: ref }) => {
          found.set(name, { ref, ways: alike.map(({ tie }) => tie) });
          const { how, atStart = false } = merged(alike.map(({ tie }) => tie));
          return { ref, words: `${named(ref)}, which ${how}`, atStart };
        }),
      );
    }
    return found;
  }

  #linksOf(holder: ObjectRef, { to, field, role, how, key, atStart }: Reference): Link[] {
    const targets = 'selector' in to ? distinctRefs(this.#index.selected(to).map(refOf)) : [to];
    if (role === 'acts-on')
      return (
        targets
          // A chart's jobs often carry the labels of its server, and serve nothing.
          .filter((on) => holder.kind !== 'Service' || !runsToAnEnd(on))
          .map((on) => ({ from: holder, on, how, atStart }))
      );
    const keys =
      'selector' in to ? keysOfSelector(to.selector) : key === undefined ? undefined : [key];
    const needed = targets.map((from) => ({ from, on: holder, how, keys, atStart }));
    const shared =
      runsToAnEnd(holder) && !field.includes('imagePullSecrets') ? targets.filter(isShared) : [];
    return [...needed, ...shared.map((on) => ({ from: holder, on, how: 'shares' }))];
  }

  /** A job bears on what it calls. A Service with no pods of its own bears on its callers. */
  #callsOf(object: Declared): Link[] {
    const caller = refOf(object);
    return callsOf(object, this.#index).flatMap(({ service }): Link[] => {
      if (service && this.#leadsOutside(service))
        return [{ from: service, on: caller, how: 'is called by' }];
      return service && runsToAnEnd(caller) ? [{ from: caller, on: service, how: 'calls' }] : [];
    });
  }

  /** Reading addresses is slow, and most workloads have none of these names anywhere. */
  #mayCall(object: Declared, services: ObjectRef[]): boolean {
    if (services.length === 0 || !isWorkload(refOf(object))) return false;
    const maps = referencesOf(object).flatMap(({ to }) =>
      to.kind === 'ConfigMap' && 'name' in to ? this.#index.statesOf(to) : [],
    );
    return [object, ...maps].some((each) =>
      services.some(({ name }) => textOf(each).includes(name)),
    );
  }

  #leadsOutside(service: ObjectRef): boolean {
    return this.#index
      .statesOf(service)
      .some((state) => !referencesOf(state).some(({ to }) => 'selector' in to));
  }
}
