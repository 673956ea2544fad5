import { Refusal } from '../base/errors.ts';
import type { Time } from '../base/time.ts';
import type { ObjectOf } from './kinds.ts';
import type { ObjectRef } from './objects.ts';

/** Given to `list` in place of a namespace. */
export const EVERY_NAMESPACE = '';

export interface LogRequest {
  pod: ObjectRef<'Pod'>;
  container: string;
  /** The run before the present one, as after a crash. */
  previous?: boolean;
  /** Kubernetes rounds it down to the second. */
  sinceTime?: Time;
  tailLines?: number;
  /** Counted from the first line that is returned, so the last may be cut short. */
  limitBytes: number;
}

/** Each call throws a `Refusal` when access is denied or the kind is unknown, and any other error when it may pass. */
export interface ClusterReader {
  get<K extends string>(ref: ObjectRef<K>): Promise<ObjectOf<K> | undefined>;
  /** `node` keeps only the pods that are on it. */
  list<K extends string>(
    kind: K,
    namespace: string,
    labels?: Record<string, string>,
    node?: string,
  ): Promise<ObjectOf<K>[]>;
  /** Each line starts with an RFC 3339 time and a space. Nothing, if that run does not exist. */
  logs(request: LogRequest): Promise<string | undefined>;
}

/** What was read, or `fallback` without permission to read it. The refusal is kept in `refusals`. */
export function unlessRefused<T>(read: Promise<T>, fallback: T, refusals?: Error[]): Promise<T> {
  return read.catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    refusals?.push(error);
    return fallback;
  });
}
