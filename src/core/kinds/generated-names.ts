import { present } from '../base/lists.ts';
import type { PodNames } from './definition.ts';
import { findKind, KINDS, type Kind } from './kinds.ts';
import type { ObjectRef } from './objects.ts';

// How Kubernetes names what its controllers make. Once a pod is gone, only its name says whose it was.

/** Kubernetes leaves vowels out of the names that it generates, so `cart-worker` is no ReplicaSet of `cart`. */
export const ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';
const GENERATED = `[${ALPHABET}]`;

/** The API server cuts a prefix to this length, and adds five random characters. */
const MAX_PREFIX = 58;
const RANDOM = `${GENERATED}{5}`;

/** What a controller puts between its own name and its pods' random characters. */
interface Infix {
  characters: string;
  min: number;
  max: number;
}

const HASH: Infix = { characters: GENERATED, min: 6, max: 10 };
/** A CronJob names each Job after the minute that it was due. */
const MINUTE_DUE: Infix = { characters: '[0-9]', min: 8, max: 8 };

const INFIXES: Partial<Record<PodNames, Infix>> = { hashed: HASH, scheduled: MINUTE_DUE };

/** What follows the owner's name in a pod's, most telling first. */
const SUFFIXES = new Map<PodNames, string>([
  ['scheduled', `${patternOf(MINUTE_DUE)}-${RANDOM}`],
  ['hashed', `${patternOf(HASH)}-${RANDOM}`],
  ['numbered', '[0-9]+'],
  ['random', RANDOM],
]);

/** A custom kind comes first, since it may have taken over a built-in one of the same name. */
function kindsNaming(names: PodNames): Kind[] {
  return KINDS.filter(({ pods }) => pods?.names === names)
    .sort((a, b) => Number(!a.custom) - Number(!b.custom))
    .map(({ kind }) => kind);
}

export const POD_OWNERS = [...SUFFIXES.keys()].flatMap(kindsNaming);

export function numbersItsPods(kind: string): boolean {
  return findKind(kind)?.pods?.names === 'numbered';
}

function patternOf({ characters, min, max }: Infix): string {
  return `${characters}{${min},${max}}`;
}

function literal(name: string): string {
  return name.replaceAll('.', '[.]');
}

/** Such a name may have lost its hash and the end of its owner's name, so it cannot be taken apart. */
export function mayBeCut(pod: string): boolean {
  return pod.length === MAX_PREFIX + 5;
}

/** Two clusters never have a pod of the same name by chance, unless it is numbered or named by hand. */
export function isRandom(pod: string): boolean {
  return new RegExp(`${mayBeCut(pod) ? '' : '-'}${RANDOM}$`).test(pod);
}

/** What would have given this whole name to a pod, ReplicaSet or Job, likeliest first. */
export function likelyOwners({ kind, namespace, name }: ObjectRef): ObjectRef[] {
  const without = (suffix: string, names: PodNames): ObjectRef[] => {
    const stem = new RegExp(`^(.+)-${suffix}$`).exec(name)?.[1];
    return stem === undefined
      ? []
      : kindsNaming(names).map((owner) => ({ kind: owner, namespace, name: stem }));
  };
  if (kind === 'ReplicaSet') return without(patternOf(HASH), 'hashed');
  if (kind === 'Job') return without(patternOf(MINUTE_DUE), 'scheduled');
  return kind === 'Pod' ? [...SUFFIXES].flatMap(([names, suffix]) => without(suffix, names)) : [];
}

/** A regular expression for the names of an owner's pods, past and present. It needs no escaping in PromQL. */
export function podNamePattern({ kind, name }: Pick<ObjectRef, 'kind' | 'name'>): string {
  if (numbersItsPods(kind)) return `${literal(name)}-[0-9]+`;
  const prefix = `${name}-`.slice(0, MAX_PREFIX);
  const infix = INFIXES[findKind(kind)?.pods?.names ?? 'random'];
  const room = MAX_PREFIX - prefix.length;
  if (!infix || room === 0) return literal(prefix) + RANDOM;
  const forms = present(
    room > infix.min && `${patternOf({ ...infix, max: Math.min(infix.max, room - 1) })}-`,
    room <= infix.max && `${infix.characters}{${room}}`,
  );
  return literal(prefix) + (forms.length > 1 ? `(${forms.join('|')})` : forms.join('')) + RANDOM;
}

/** Whether the owner would give a pod this name. Owners with long names can share the names of their pods. */
export function couldOwn(owner: Pick<ObjectRef, 'kind' | 'name'>, pod: string): boolean {
  return (
    pod.startsWith(owner.name.slice(0, MAX_PREFIX)) &&
    new RegExp(`^${podNamePattern(owner)}$`).test(pod)
  );
}

/** The owners whose pods' names are cut to those of another in the same namespace. */
export function sharingPodNames<R extends ObjectRef>(owners: R[]): R[] {
  const long = owners.filter(
    ({ kind, name }) => !numbersItsPods(kind) && name.length + 1 >= MAX_PREFIX,
  );
  const stem = ({ namespace, name }: R): string =>
    `${namespace}/${name}-`.slice(0, namespace.length + 1 + MAX_PREFIX);
  return long.filter((one) => long.some((other) => other !== one && stem(other) === stem(one)));
}
