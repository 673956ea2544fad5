import type { WorkloadKind, WorkloadRef } from '../api/v1/refs.ts';
import { Refusal } from '../base/errors.ts';
import type { KindDefinition, WorkloadTraits } from './definition.ts';
import { DEFINITIONS } from './list.ts';
import type { KubeObject, ObjectRef, Workload } from './objects.ts';
import type { Reference } from './reference.ts';

type Listed = (typeof DEFINITIONS)[number];
type Objects = {
  [D in Listed as D['kind']]: D extends KindDefinition<string, infer T> ? T : never;
};

export type Kind = keyof Objects | WorkloadKind;

/** The type of a kind's objects. */
export type ObjectOf<K extends string> = K extends keyof Objects
  ? Objects[K]
  : K extends WorkloadKind
    ? Workload
    : KubeObject;

export const KINDS: readonly KindDefinition<Kind>[] = DEFINITIONS;

export function kindsWhere(test: (definition: KindDefinition) => unknown): Kind[] {
  return KINDS.filter(test).map(({ kind }) => kind);
}

export const WORKLOAD_KINDS = kindsWhere(({ workload }) => workload) as WorkloadKind[];

const BY_NAME = new Map<string, KindDefinition<Kind>>(KINDS.map((each) => [each.kind, each]));

/** An owner, an alert or a later version's record can name a kind that has no definition. */
export function findKind(kind: string): KindDefinition<Kind> | undefined {
  return BY_NAME.get(kind);
}

/** For reading or changing an object, which is refused where its kind has no definition. */
export function definitionOf(kind: string): KindDefinition<Kind> {
  const definition = findKind(kind);
  if (definition) return definition;
  throw new Refusal(`This version of Pullcord does not know the kind ${kind}. Upgrade it.`);
}

export function traitsOf(kind: WorkloadKind): WorkloadTraits {
  const { workload } = definitionOf(kind);
  if (workload) return workload;
  throw new Refusal(`This version of Pullcord does not take a ${kind} for a workload. Upgrade it.`);
}

export function refuseUnlessEditable(kind: string): void {
  if (!definitionOf(kind).editable)
    throw new Refusal(`This version of Pullcord does not change any ${kind}.`);
}

export function refuseUnlessReadable(kind: string): void {
  if (definitionOf(kind).journal?.notes === 'nothing')
    throw new Refusal(`Pullcord reads no ${kind}.`);
}

export function isWorkload(ref: ObjectRef): ref is WorkloadRef {
  return findKind(ref.kind)?.workload !== undefined;
}

/** As a manifest writes it, such as `apps/v1`. */
export function apiVersionOf(kind: string): string {
  const { group, version } = definitionOf(kind).api;
  return group ? `${group}/${version}` : version;
}

/** "Deployment, StatefulSet or DaemonSet". */
export const ANY_WORKLOAD = WORKLOAD_KINDS.join(', ').replace(/, (\w+)$/, ' or $1');

/** What an object sends requests to, scales or selects. */
export function actedOnBy(kind: string, object: KubeObject): Reference['to'][] {
  const references = findKind(kind)?.references?.(object) ?? [];
  return references.filter(({ role }) => role === 'acts-on').map(({ to }) => to);
}
