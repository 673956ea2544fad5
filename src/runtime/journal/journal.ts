import { LRUCache } from 'lru-cache';
import { messageOf } from '../../core/base/errors.ts';
import { same } from '../../core/base/json.ts';
import { unique } from '../../core/base/lists.ts';
import { MINUTE, SECOND, type Duration, type Time } from '../../core/base/time.ts';
import { journalledKinds } from '../../core/config/journal.ts';
import type { Environment, Settings } from '../../core/config/settings.ts';
import type { Bounds } from '../../core/journal/bounds.ts';
import { CATCHING_UP, type Progress } from '../../core/journal/coverage.ts';
import { actionOf, type Entry } from '../../core/journal/entry.ts';
import { inOrder } from '../../core/journal/note.ts';
import type { JournalReader } from '../../core/journal/reader.ts';
import { EVERY_NAMESPACE } from '../../core/kinds/cluster-reader.ts';
import { definitionOf } from '../../core/kinds/kinds.ts';
import type { ClusterFollower } from '../../ports/cluster-watcher.ts';
import type { JournalPorts } from '../../ports/journal.ts';
import type { Context } from '../context.ts';
import { controller, DONE, waitUntil, type Controller, type StepResult } from '../queue.ts';
import { Contents, FORMAT, readContents, watchKey, type Update } from './contents.ts';
import { keep } from './entries.ts';
import { WatchFollower } from './follower.ts';
import { readerOver } from './reader.ts';
import { Saver } from './saver.ts';

/** How often the file says how far each watch has got, which is how a command knows that it is fresh. */
const BEAT = 10 * SECOND;

/** One replica's journal: it follows the cluster, answers from memory, and keeps a copy on disk. */
export class Journal {
  readonly reader: JournalReader;
  /** Starts and stops watches as the config asks. While that is not valid, they go on as they were. */
  readonly watches: Controller = controller('journal', () => this.#followConfig());
  readonly saves: Controller = controller('journal-file', () => this.#save());
  readonly #context: Context;
  readonly #ports: JournalPorts & { bounds?: Bounds };
  readonly #saver: Saver;
  readonly #stops = new Map<string, () => void>();
  /** When each of Pullcord's own deletions was sent, by the object's uid. */
  readonly #deleting = new LRUCache<string, Time>({ max: 100 });
  readonly #saved = new WeakSet<Progress>();
  #contents: Contents;
  #followed?: { context?: string; follower: ClusterFollower };
  #keepFor?: Duration;
  #blind: unknown = [];
  #savedAt: Time = -Infinity;
  #isDue = false;

  static async open(context: Context, ports: JournalPorts & { bounds?: Bounds }): Promise<Journal> {
    const { contents, lost } = await readContents(ports.file, ports.bounds).catch(
      (error: unknown) => ({ contents: new Contents(ports.bounds), lost: messageOf(error) }),
    );
    if (lost !== undefined) context.log.warn({ lost }, "the journal's file cannot be read whole");
    for (const { progress } of contents.watches.values())
      contents.apply({ watch: { ...progress, blind: CATCHING_UP } });
    return new Journal(context, ports, contents);
  }

  private constructor(context: Context, ports: JournalPorts, contents: Contents) {
    this.#context = context;
    this.#ports = ports;
    this.#contents = contents;
    this.#saver = new Saver(ports.file, () => this.#contents.asUpdates());
    this.reader = readerOver(() => Promise.resolve(this.#contents), ports.key);
  }

  /** Pullcord is about to delete this object. Nothing in the cluster will say who did. */
  readonly deleting = (uid: string): void => {
    this.#deleting.set(uid, this.#context.clock.now());
  };

  /** After the queue has stopped. */
  async stop(): Promise<void> {
    this.#stopWatches();
    // What is not saved is seen again at the next start.
    await this.#beatAndSave().catch(() => undefined);
  }

  async #followConfig(): Promise<StepResult> {
    const { store, environment } = this.#context;
    const rules = await store.latest.snapshot.rules();
    const where = rules.ok ? rules.config.settings.environments[environment] : undefined;
    if (rules.ok && where) this.#follow(rules.config.settings, where);
    return DONE;
  }

  #follow({ journal: settings }: Settings, where: Environment): void {
    const { clock, environment, log } = this.#context;
    if (!this.#followed || where.context !== this.#followed.context) {
      this.#followed = { context: where.context, follower: this.#ports.followerFor(where) };
      this.#stopWatches();
    }
    const { follower } = this.#followed;
    const header = { format: FORMAT, environment, cluster: follower.cluster };
    if (!same(header, this.#contents.header)) {
      // Compared with another cluster, every object would seem to have been deleted.
      if (this.#contents.header)
        log.info({}, 'the journal is of another cluster, and begins again');
      this.#contents = new Contents(this.#ports.bounds);
      this.#saver.startAfresh();
      this.#write({ header });
    }
    this.#keepFor = settings.keepFor;

    const wanted = journalledKinds(settings).flatMap((kind) => {
      const within = definitionOf(kind).api.scope === 'cluster' ? undefined : where.namespaces;
      return (within ?? [EVERY_NAMESPACE]).map((namespace) => ({ kind, namespace }));
    });
    const keys = new Set(wanted.map(watchKey));
    for (const [key, { progress: watch }] of this.#contents.watches) {
      const isStale = (watch.heardAt ?? Infinity) < clock.now() - settings.keepFor;
      if (keys.has(key) && !isStale) continue;
      this.#stops.get(key)?.();
      this.#stops.delete(key);
      this.#write({ watch, forget: 'all' });
    }
    const notebook = { contents: this.#contents, clock, write: this.#write };
    for (const { kind, namespace } of wanted) {
      const key = watchKey({ kind, namespace });
      if (this.#stops.has(key)) continue;
      const { progress } = this.#contents.watches.get(key) ?? {};
      const own = new WatchFollower(notebook, { ...progress, kind, namespace, blind: CATCHING_UP });
      this.#stops.set(key, follower.follow(kind, namespace, progress?.version, own));
    }
  }

  #stopWatches(): void {
    for (const stop of this.#stops.values()) stop();
    this.#stops.clear();
  }

  readonly #write = (update: Update, noted?: Entry): void => {
    const entry = noted && this.#completed(noted);
    this.#record(entry ? { ...update, entry: keep(entry) } : update);
    if (entry) this.#context.notify('journal', [entry]);
    if (!this.#isDue) this.#context.wake(this.saves);
    this.#isDue = true;
  };

  #completed(entry: Entry): Entry {
    const now = this.#context.clock.now();
    const sent = this.#deleting.get(entry.target.uid) ?? 0;
    const isOwn = actionOf(entry) === 'deleted' && now < sent + MINUTE;
    const previous = Math.min(now, this.#contents.entries.latestOf(entry.target)?.at ?? 0);
    return inOrder(isOwn ? { ...entry, own: true } : entry, previous);
  }

  #record(update: Update): void {
    this.#contents.apply(update);
    this.#saver.add(update);
    if (update.watch) this.#saved.add(update.watch);
  }

  async #save(): Promise<StepResult> {
    const now = this.#context.clock.now();
    if (now < this.#savedAt + SECOND) return waitUntil(this.#savedAt + SECOND);
    // It stays due while the disk fails, so that changes do not cut the queue's delay short.
    this.#isDue = false;
    await this.#beatAndSave().catch((error: unknown) => {
      this.#isDue = true;
      throw error;
    });
    this.#savedAt = now;
    return waitUntil(now - (now % BEAT) + BEAT);
  }

  async #beatAndSave(): Promise<void> {
    if (this.#keepFor === undefined) return;
    const at = this.#context.clock.now();
    const watches = [...this.#contents.watches.values()].map(({ progress }) => progress);
    for (const watch of watches) if (!this.#saved.has(watch)) this.#record({ watch });
    // A longer `keepFor` brings nothing back, and a clock that was once ahead must not expire what is new.
    const keptFrom = Math.max(at - this.#keepFor, Math.min(at, this.#contents.beat?.keptFrom ?? 0));
    this.#contents.entries.expire(keptFrom);
    this.#record({ beat: { at, keptFrom } });
    if (watches.every(({ blind }) => blind !== CATCHING_UP)) this.#tellOfBlindness(watches);
    await this.#saver.save(at);
  }

  /** One line for all of them, and only when the list changes. */
  #tellOfBlindness(watches: Progress[]): void {
    const failing = watches.filter(({ blind }) => blind !== undefined);
    const kinds = unique(failing.map(({ kind }) => kind));
    if (same(kinds, this.#blind)) return;
    this.#blind = kinds;
    const { log } = this.#context;
    if (kinds.length === 0) log.info({}, 'the journal sees every kind again');
    else log.info({ kinds, reason: failing[0]?.blind }, 'the journal is blind to some kinds');
  }
}
