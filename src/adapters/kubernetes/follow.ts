import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal, Throttled } from '../../core/base/errors.ts';
import { SECOND, type Duration } from '../../core/base/time.ts';
import type { KubeObject } from '../../core/kinds/objects.ts';
import type { Follower } from '../../ports/cluster-watcher.ts';
import { readLines } from '../system/http/read-answer.ts';
import type { ApiResponse, ApiServer } from './api-server.ts';
import { listPages, type Listing } from './pages.ts';
import { failure } from './status.ts';

/** The server ends each watch after this long, which bounds how long a dead connection goes unseen. */
const WATCH_FOR = 60 * SECOND;
const LONGEST_PAUSE = 30 * SECOND;
/** A watch that breaks after this long was sound, as when a load balancer cuts idle connections. */
const SOUND_AFTER = 10 * SECOND;
const [NOT_FOUND, GONE] = [404, 410];

// Several times the largest object that Kubernetes stores.
/** Limit: The largest event of a Kubernetes watch. A larger one makes the watch fail and start again. */
const MAX_EVENT_MIB = 16;

interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK' | 'ERROR';
  /** For `ERROR`, a Status. */
  object: KubeObject & { code?: number };
}

export interface Following extends Listing {
  /** Between one connection and the next. It doubles while they fail. */
  pause: Duration;
  /** The longest that it grows to while the permission or the kind is missing. */
  patience?: Duration;
  /** Where to go on from, in place of a list. */
  version?: string;
  /** Whether to find out which events are played back, which takes a request after each break. */
  marksLate?: boolean;
  /** Asked after each watch. */
  wantsList?: () => boolean;
  /** The form of a watch's events, if not whole objects. */
  acceptEvents?: string;
}

/** Lists, then watches from that version, and lists again when the server has forgotten it. */
export function follow(api: ApiServer, following: Following, follower: Follower): () => void {
  const { path, what, selectors, custom, patience = LONGEST_PAUSE } = following;
  const stopping = new AbortController();
  const { signal } = stopping;
  /** Empty while there is nothing to watch from. */
  let version = following.version ?? '';
  /** Events up to this version happened before the watch was opened. */
  let newestMissed = 0;
  /** When the server accepted this attempt's watch, if it did. */
  let openedAt = Infinity;

  async function list(): Promise<void> {
    let listedAt = '';
    follower.listing();
    for await (const page of listPages(api, following, signal)) {
      signal.throwIfAborted();
      follower.listed(page.items as KubeObject[]);
      listedAt = page.metadata.resourceVersion;
    }
    signal.throwIfAborted();
    follower.listEnded((version = listedAt));
  }

  async function findMissed(): Promise<void> {
    const pages = listPages(api, { ...following, selectors: {}, pageSize: 1 }, signal);
    for await (const { metadata } of pages) {
      newestMissed = Number(metadata.resourceVersion);
      break;
    }
    // A server that was restored from a backup has never heard of the version.
    if (newestMissed < Number(version)) version = '';
  }

  /** Gives the error that ended the events, if one did. */
  async function takeEvents(body: AsyncIterable<Buffer>): Promise<ApiResponse | undefined> {
    openedAt = performance.now();
    follower.watching();
    for await (const text of readLines(body, MAX_EVENT_MIB)) {
      signal.throwIfAborted();
      const { type, object } = JSON.parse(text) as WatchEvent;
      if (type === 'ERROR') return { code: object.code ?? 0, body: object, text };
      const reached = object.metadata.resourceVersion;
      const late = Number(reached) <= newestMissed;
      if (type !== 'BOOKMARK') follower.changed(object, { deleted: type === 'DELETED', late });
      else follower.watching(Number(reached) < newestMissed ? undefined : reached);
      version = reached;
    }
    return undefined;
  }

  async function watch(): Promise<void> {
    const query = {
      ...selectors,
      watch: 'true',
      resourceVersion: version,
      allowWatchBookmarks: 'true',
      timeoutSeconds: String(WATCH_FOR / SECOND),
    };
    const request = { method: 'GET', path, query, accept: following.acceptEvents } as const;
    const refusal = await api.stream(request, signal, WATCH_FOR, takeEvents);
    const isOver = refusal?.code === GONE || (custom && refusal?.code === NOT_FOUND);
    if (isOver || following.wantsList?.()) version = '';
    if (refusal && !isOver) throw failure(refusal, `watch ${what}`);
  }

  /** Gives how long to wait for the next. After a watch that ran to its end, nothing was missed. */
  async function connect(hadBreak: boolean): Promise<Duration> {
    if (version === '') await list();
    // Only a custom kind that is not installed has no version.
    if (version === '') {
      follower.watching(version);
      return patience;
    }
    if (hadBreak && following.marksLate) await findMissed();
    const began = performance.now();
    if (version !== '') await watch();
    return performance.now() - began > WATCH_FOR - SECOND ? 0 : following.pause;
  }

  async function run(): Promise<void> {
    for (let [failures, pause] = [0, following.pause]; !signal.aborted;) {
      try {
        pause = await connect(pause > 0);
        failures = 0;
      } catch (error) {
        if (stopping.signal.aborted) return;
        if (performance.now() - openedAt > SOUND_AFTER) failures = 0;
        // The version itself may be the trouble.
        if (failures >= 6) version = '';
        follower.failed(error);
        const asked = error instanceof Throttled ? error.until - Date.now() : 0;
        const longest = error instanceof Refusal ? patience : LONGEST_PAUSE;
        pause = Math.max(asked, Math.min(longest, following.pause * 2 ** failures++));
      }
      openedAt = Infinity;
      await sleep(pause, undefined, { signal }).catch(() => undefined);
    }
  }

  void run();
  return () => stopping.abort();
}
