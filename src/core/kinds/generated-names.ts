import type { AnyRef, ObjectRef } from './objects.ts';

// How Kubernetes names what its controllers make. Once a pod is gone, only its name says whose it was.

/** Kubernetes leaves vowels out of the names that it generates, so `cart-worker` is no ReplicaSet of `cart`. */
const GENERATED = '[bcdfghjklmnpqrstvwxz2456789]';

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

const INFIXES: Partial<Record<string, Infix>> = {
  Deployment: HASH,
  Rollout: HASH,
  CronJob: MINUTE_DUE,
};

/** A Rollout comes before a Deployment, since it can take over one of the same name. */
export const POD_OWNERS = [
  'CronJob',
  'Rollout',
  'Deployment',
  'StatefulSet',
  'DaemonSet',
  'Job',
] as const;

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
export function likelyOwners({ kind, namespace, name }: AnyRef): ObjectRef[] {
  const without = (suffix: string, ...owners: ObjectRef['kind'][]): ObjectRef[] => {
    const stem = new RegExp(`^(.+)-${suffix}$`).exec(name)?.[1];
    return stem === undefined
      ? []
      : owners.map((owner) => ({ kind: owner, namespace, name: stem }));
  };
  if (kind === 'ReplicaSet') return without(patternOf(HASH), 'Rollout', 'Deployment');
  if (kind === 'Job') return without(patternOf(MINUTE_DUE), 'CronJob');
  if (kind !== 'Pod') return [];
  return [
    ...without(`${patternOf(MINUTE_DUE)}-${RANDOM}`, 'CronJob'),
    ...without(`${patternOf(HASH)}-${RANDOM}`, 'Rollout', 'Deployment'),
    ...without('[0-9]+', 'StatefulSet'),
    ...without(RANDOM, 'DaemonSet', 'Job'),
  ];
}

/** A regular expression for the names of an owner's pods, past and present. It needs no escaping in PromQL. */
export function podNamePattern({ kind, name }: Pick<AnyRef, 'kind' | 'name'>): string {
  if (kind === 'StatefulSet') return `${literal(name)}-[0-9]+`;
  const prefix = `${name}-`.slice(0, MAX_PREFIX);
  const [infix, room] = [INFIXES[kind], MAX_PREFIX - prefix.length];
  if (!infix || room === 0) return literal(prefix) + RANDOM;
  const forms = [
    ...(room > infix.min
      ? [`${patternOf({ ...infix, max: Math.min(infix.max, room - 1) })}-`]
      : []),
    ...(room <= infix.max ? [`${infix.characters}{${room}}`] : []),
  ];
  return literal(prefix) + (forms.length > 1 ? `(${forms.join('|')})` : forms.join('')) + RANDOM;
}

/** Whether the owner would give a pod this name. Owners with long names can share the names of their pods. */
export function couldOwn(owner: Pick<AnyRef, 'kind' | 'name'>, pod: string): boolean {
  return (
    pod.startsWith(owner.name.slice(0, MAX_PREFIX)) &&
    new RegExp(`^${podNamePattern(owner)}$`).test(pod)
  );
}

/** The owners whose pods' names are cut to those of another in the same namespace. */
export function sharingPodNames<R extends AnyRef>(owners: R[]): R[] {
  const long = owners.filter(
    ({ kind, name }) => kind !== 'StatefulSet' && name.length + 1 >= MAX_PREFIX,
  );
  const stem = ({ namespace, name }: R): string =>
    `${namespace}/${name}-`.slice(0, namespace.length + 1 + MAX_PREFIX);
  return long.filter((one) => long.some((other) => other !== one && stem(other) === stem(one)));
}
