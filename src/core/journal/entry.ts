import type { Owner } from '../api/v1/refs.ts';
import type { Swap } from '../api/v1/step.ts';
import type { Json } from '../base/json.ts';
import type { Time } from '../base/time.ts';
import type { ObjectRef } from '../kinds/objects.ts';

/** What people wrote of an object: no status, and nothing that controllers add as a matter of course. */
export interface Authored {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    /** Empty for an object that is in no namespace. */
    namespace: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  [field: string]: Json | Authored['metadata'];
}

/** One change to one object. Its values are as they were, passwords too, so it never goes into a record whole. */
export interface Entry {
  /** Every replica that saw the change happen gives it the same one. */
  id: string;
  target: ObjectRef & { uid: string };
  /** The second in which it was made or, with `notBefore`, the latest that it can have been. */
  at: Time;
  /** Set when nothing was watching, so that only a span of time is known. */
  notBefore?: Time;
  /** The field manager, which the API server does not keep for a deletion, a removal or a scale to zero. */
  by?: string;
  /** Set when Pullcord made it. Of a deletion, only the replica that made it knows that. */
  own?: true;
  /** The controller that looked after the object, which an authored object does not show. */
  owner?: Owner;
  /** A creation or a deletion is one edit with an empty path. An edit of a Secret has none. */
  edits: Swap[];
}

export type Action = 'edited' | 'created' | 'deleted';

export function actionOf({ edits: [edit] }: Pick<Entry, 'edits'>): Action {
  if (!edit || edit.path.length > 0) return 'edited';
  return edit.before === null ? 'created' : 'deleted';
}
