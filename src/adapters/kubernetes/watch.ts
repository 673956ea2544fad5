import { messageOf } from '../../core/base/errors.ts';
import { SECOND, type Duration } from '../../core/base/time.ts';
import type { KubeObject } from '../../core/kinds/objects.ts';
import type { Follower, Informer, InformerState } from '../../ports/cluster-watcher.ts';
import type { ApiServer } from './api-server.ts';
import { follow } from './follow.ts';
import type { Listing } from './pages.ts';

export interface WatchLimits {
  /** How many objects it holds something for. */
  objects: number;
  /** Between one connection and the next. It doubles while they fail. */
  pause: Duration;
}

/** Limit: How many objects with symptoms one watch holds. Past that it shows as failing, and neither raises nor ends a signal. */
const MAX_OBJECTS = 20_000;

export function startInformer<T>(
  api: ApiServer,
  { path, what }: Listing,
  keep: (object: never) => T[],
  settled: () => void,
  limits: WatchLimits = { objects: MAX_OBJECTS, pause: SECOND },
): Informer<T> {
  const empty = (): { items: Map<string, T[]>; overfull: boolean } => ({
    items: new Map(),
    overfull: false,
  });
  let [kept, listed] = [empty(), empty()];
  let state: Omit<InformerState<T>, 'items'> = {};
  let version = '';

  function put(into: typeof kept, object: KubeObject): void {
    const items = keep(object as never);
    into.items.delete(object.metadata.uid);
    if (items.length > 0 && into.items.size >= limits.objects) into.overfull = true;
    else if (items.length > 0) into.items.set(object.metadata.uid, items);
  }

  function show(next: typeof state): void {
    const known = ({ version, error }: typeof state): string => error ?? typeof version;
    const changed = known(next) !== known(state);
    state = next;
    if (changed) settled();
  }

  const follower: Follower = {
    listing: () => void (listed = empty()),
    listed: (objects) => objects.forEach((object) => put(listed, object)),
    listEnded: (reached) => void ([kept, version] = [listed, reached]),
    changed(object, { deleted }) {
      if (deleted) kept.items.delete(object.metadata.uid);
      else put(kept, object);
      follower.watching(object.metadata.resourceVersion);
    },
    watching(reached = version) {
      version = reached;
      const error = `Over ${limits.objects} objects are in trouble, so not ${what} is followed`;
      show({ version, error: kept.overfull ? error : undefined });
    },
    failed: (error) => show({ ...state, error: messageOf(error) }),
  };
  const following = { path, what, pause: limits.pause, wantsList: () => kept.overfull };
  return {
    read: () => ({ ...state, items: [...kept.items.values()].flat() }),
    stop: follow(api, following, follower),
  };
}
