import type { Time } from '../base/time.ts';
import type { Kind, ObjectRef, Objects } from './objects.ts';

/** Given to `list` in place of a namespace. */
export const EVERY_NAMESPACE = '*';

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

/** Each call throws a `Refusal` when access is denied, and any other error when it may pass. */
export interface ClusterReader {
  get<K extends Kind>(ref: ObjectRef<K>): Promise<Objects[K] | undefined>;
  /** An empty namespace is all of them. `node` keeps only the pods that are on it. */
  list<K extends Kind>(
    kind: K,
    namespace: string,
    labels?: Record<string, string>,
    node?: string,
  ): Promise<Objects[K][]>;
  /** Each line starts with an RFC 3339 time and a space. Nothing, if that run does not exist. */
  logs(request: LogRequest): Promise<string | undefined>;
}
