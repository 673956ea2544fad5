import { groupBy } from '../base/lists.ts';
import { oncePerObject } from '../base/once.ts';
import { itemsAt, mappingAt } from '../base/select.ts';
import { findKind } from './kinds.ts';
import {
  sameRef,
  selects,
  type KubeObject,
  type LabelSelector,
  type ObjectRef,
} from './objects.ts';
import { podReferences } from './pod-references.ts';
import { refOf, type Declared, type Reference, type Selection } from './reference.ts';

/** Labels that a controller adds to each pod, and that no template shows. */
export const POD_ONLY =
  /^(?:statefulset\.kubernetes\.io\/pod-name|apps\.kubernetes\.io\/pod-index|(?:rollouts-)?pod-template-hash|controller-revision-hash)$/;

/** Whether the pods of a template, under a controller of this name, can have the label. */
export function podsHaveLabel(
  { name, podLabels }: { name: string; podLabels: Record<string, string> },
  key: string,
  value: string,
): boolean {
  if (!POD_ONLY.test(key)) return podLabels[key] === value;
  return !key.endsWith('pod-name') || value.replace(/-\d+$/, '') === name;
}

// The journal hands out the same objects again and again, and never alters one.

/** The pods that an object runs, if it runs any. `field` is where their spec is. */
export const podsRunBy = oncePerObject((object: Declared) => {
  const path = findKind(object.kind)?.pods?.template;
  const [template] = path === '' ? [object] : path === undefined ? [] : itemsAt(object, path);
  if (template === undefined) return undefined;
  const [spec] = itemsAt(template, 'spec');
  const podLabels = mappingAt(template, 'metadata.labels');
  return { field: path ? `${path}.spec` : 'spec', spec, podLabels };
});

/** The one table: what an object's kind says that it points at, and what its pods do. */
export const referencesOf = oncePerObject((object: Declared): Reference[] => {
  const own = findKind(object.kind)?.references?.(object as Declared & KubeObject) ?? [];
  const pods = podsRunBy(object);
  if (!pods) return own;
  const ofPods = podReferences(pods.spec, object.metadata.namespace);
  return [...own, ...ofPods.map((each) => ({ ...each, field: `${pods.field}.${each.field}` }))];
});

/** An object's pods or its data in lower case, to see cheaply whether they could name something. */
export const textOf = oncePerObject((object: Declared) =>
  JSON.stringify(podsRunBy(object)?.spec ?? itemsAt(object, 'data')).toLowerCase(),
);

interface Runner {
  object: Declared;
  name: string;
  podLabels: Record<string, string>;
}

function selectsPodsOf(
  { matchLabels = {}, matchExpressions }: LabelSelector,
  runner: Runner,
): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) =>
      runner.object.kind === 'Pod'
        ? runner.podLabels[key] === value
        : podsHaveLabel(runner, key, value),
    ) && selects({ matchExpressions }, runner.podLabels)
  );
}

interface Runners {
  all: Runner[];
  byLabel: Map<string, Runner[]>;
}

function runnersAmong(objects: readonly Declared[]): Runners {
  const all = objects.flatMap((object) => {
    const podLabels = podsRunBy(object)?.podLabels;
    return podLabels ? { object, name: object.metadata.name, podLabels } : [];
  });
  const byLabel = new Map<string, Runner[]>();
  for (const runner of all)
    for (const label of Object.entries(runner.podLabels)) {
      const alike = byLabel.get(label.join('=')) ?? [];
      byLabel.set(label.join('='), alike);
      alike.push(runner);
    }
  return { all, byLabel };
}

/** Finds objects by name or by label. It may hold several states of one object. */
export class ObjectIndex {
  readonly #objects: readonly Declared[];
  // Each is built when it is first needed, since most indexes are asked only one sort of thing.
  #byName?: Map<string, Declared[]>;
  #byKind?: Map<string, Declared[]>;
  #runners?: Runners;

  constructor(objects: readonly Declared[]) {
    this.#objects = objects;
  }

  statesOf(ref: ObjectRef): Declared[] {
    this.#byName ??= groupBy(this.#objects, ({ metadata }) => metadata.name);
    return this.#byName.get(ref.name)?.filter((each) => sameRef(refOf(each), ref)) ?? [];
  }

  get(ref: ObjectRef): Declared | undefined {
    return this.statesOf(ref)[0];
  }

  ofKind(kind: string): Declared[] {
    this.#byKind ??= groupBy(this.#objects, (each) => each.kind);
    return this.#byKind.get(kind) ?? [];
  }

  hasAny(kind: string, namespace: string): boolean {
    return this.ofKind(kind).some(({ metadata }) => metadata.namespace === namespace);
  }

  /** For pods, that is whatever runs such pods, and any such pod. */
  selected({ kind, namespace, selector }: Selection): Declared[] {
    const isNear = ({ metadata }: Declared): boolean =>
      ['', metadata.namespace].includes(namespace);
    if (kind !== 'Pod')
      return this.ofKind(kind).filter(
        (each) => isNear(each) && selects(selector, each.metadata.labels),
      );
    const { all, byLabel } = (this.#runners ??= runnersAmong(this.#objects));
    const candidates = Object.entries(selector.matchLabels ?? {})
      .filter(([key]) => !POD_ONLY.test(key))
      .map((label) => byLabel.get(label.join('=')) ?? [])
      .reduce((fewest, each) => (each.length < fewest.length ? each : fewest), all);
    return candidates
      .filter((runner) => isNear(runner.object) && selectsPodsOf(selector, runner))
      .map(({ object }) => object);
  }
}
