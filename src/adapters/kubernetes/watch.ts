import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, Refusal, Throttled } from '../../core/base/errors.ts';
import { SECOND, type Duration } from '../../core/base/time.ts';
import type { Metadata } from '../../core/kinds/objects.ts';
import type { Informer, InformerState } from '../../ports/cluster-watcher.ts';
import { readLines } from '../system/http/read-answer.ts';
import type { ApiResponse, ApiServer } from './api-server.ts';
import { listPages, type Listing } from './pages.ts';
import { failure } from './status.ts';

/** The server ends each watch after this long, which bounds how long a dead connection goes unseen. */
const WATCH_FOR = 60 * SECOND;
const LONGEST_PAUSE = 30 * SECOND;
const GONE = 410;

// Several times the largest object that Kubernetes stores.
/** Limit: The largest event of a Kubernetes watch. A larger one makes the watch fail and start again. */
const MAX_EVENT_MIB = 16;

interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  /** For `ERROR`, a Status. */
  object: { metadata: Metadata; code?: number };
}

export interface WatchLimits {
  /** How many objects it holds something for. */
  objects: number;
  /** Between one connection and the next. It doubles while they fail. */
  pause: Duration;
}

/** Limit: How many objects with symptoms one watch holds. Past that it shows as failing, and neither raises nor ends a signal. */
const MAX_OBJECTS = 20_000;

/** Lists, then watches from that version, and lists again when the server has forgotten it. */
export function startInformer<T>(
  api: ApiServer,
  { path, what }: Listing,
  keep: (object: never) => T[],
  settled: () => void,
  limits: WatchLimits = { objects: MAX_OBJECTS, pause: SECOND },
): Informer<T> {
  const stopping = new AbortController();
  const { signal } = stopping;
  let kept = new Map<string, T[]>();
  let [listed, overfull] = [false, false];
  let state: Omit<InformerState<T>, 'items'> = {};
  let version = '';

  /** Gives whether there was room. */
  function put(into: Map<string, T[]>, object: unknown): boolean {
    const { uid } = (object as WatchEvent['object']).metadata;
    const items = keep(object as never);
    into.delete(uid);
    if (items.length > 0 && into.size >= limits.objects) return false;
    if (items.length > 0) into.set(uid, items);
    return true;
  }

  function show(next: typeof state): void {
    const known = ({ version, error }: typeof state): string => error ?? typeof version;
    const changed = known(next) !== known(state);
    state = next;
    if (changed && !signal.aborted) settled();
  }

  function showCurrent(): void {
    const error = `Over ${limits.objects} objects are in trouble, so not ${what} is followed`;
    show({ version, error: overfull ? error : undefined });
  }

  async function list(): Promise<void> {
    const fresh = new Map<string, T[]>();
    let fits = true;
    for await (const page of listPages(api, { path, what }, signal)) {
      for (const object of page.items) fits = put(fresh, object) && fits;
      version = page.metadata.resourceVersion;
    }
    [kept, listed, overfull] = [fresh, true, !fits];
  }

  /** Gives the error that ended the events, if one did. */
  async function takeEvents(body: AsyncIterable<Buffer>): Promise<ApiResponse | undefined> {
    showCurrent();
    for await (const text of readLines(body, MAX_EVENT_MIB)) {
      const { type, object } = JSON.parse(text) as WatchEvent;
      if (type === 'ERROR') return { code: object.code ?? 0, body: object, text };
      if (type === 'DELETED') kept.delete(object.metadata.uid);
      else if (type !== 'BOOKMARK' && !put(kept, object)) overfull = true;
      version = object.metadata.resourceVersion;
      showCurrent();
    }
    return undefined;
  }

  async function watch(): Promise<void> {
    const query = {
      watch: 'true',
      resourceVersion: version,
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(WATCH_FOR / SECOND),
    };
    const refusal = await api.stream({ method: 'GET', path, query }, signal, WATCH_FOR, takeEvents);
    if (overfull || refusal?.code === GONE) listed = false;
    if (refusal && refusal.code !== GONE) throw failure(refusal, `watch ${what}`);
  }

  async function follow(): Promise<void> {
    for (let failures = 0; !signal.aborted;) {
      let pause = limits.pause;
      try {
        if (!listed) await list();
        await watch();
        failures = 0;
      } catch (error) {
        // A server that was restored from a backup has never heard of the version.
        if (failures >= 3 && !(error instanceof Refusal)) listed = false;
        show({ ...state, error: messageOf(error) });
        const asked = error instanceof Throttled ? error.until - Date.now() : 0;
        pause = Math.max(asked, Math.min(LONGEST_PAUSE, pause * 2 ** failures++));
      }
      await sleep(pause, undefined, { signal }).catch(() => undefined);
    }
  }

  void follow();
  return {
    read: () => ({ ...state, items: [...kept.values()].flat() }),
    stop: () => stopping.abort(),
  };
}
