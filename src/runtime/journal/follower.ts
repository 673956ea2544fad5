import { messageOf, Refusal } from '../../core/base/errors.ts';
import { digest } from '../../core/base/json.ts';
import { textAt } from '../../core/base/select.ts';
import { truncate } from '../../core/base/text.ts';
import { MINUTE, toTime, type Time } from '../../core/base/time.ts';
import { authoredOf, holdsSecrets } from '../../core/journal/authored.ts';
import type { Progress } from '../../core/journal/coverage.ts';
import type { Authored, Entry } from '../../core/journal/entry.ts';
import {
  marksOf,
  noteCreation,
  noteDeletion,
  noteEdit,
  type Known,
  type Sighting,
} from '../../core/journal/note.ts';
import { describeRef, type KubeObject, type ObjectRef } from '../../core/kinds/objects.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Follower } from '../../ports/cluster-watcher.ts';
import { watchKey, type Contents, type Held, type Update } from './contents.ts';
import { pack, unpack } from './packed.ts';

/** An API server that has just started refuses everyone for a moment, which is no reason to forget. */
const REFUSED_FOR_GOOD = 5 * MINUTE;

export interface Notebook {
  contents: Contents;
  clock: Clock;
  write(update: Update, entry?: Entry): void;
}

function knownOf({ packed, marks }: Held): Known {
  return { authored: unpack(packed), marks };
}

function autoscalerOf({ watches }: Contents, workload: ObjectRef): Authored | undefined {
  return [...watches.values()]
    .filter(({ progress }) => progress.kind === 'HorizontalPodAutoscaler')
    .flatMap(({ objects }) => [...objects.values()])
    .filter(({ namespace }) => namespace === workload.namespace)
    .map(({ packed }) => unpack(packed))
    .find((autoscaler) =>
      (['kind', 'name'] as const).every(
        (field) => textAt(autoscaler, `spec.scaleTargetRef.${field}`) === workload[field],
      ),
    );
}

/** Turns what one watch sees into the journal's updates. */
export class WatchFollower implements Follower {
  readonly #notebook: Notebook;
  readonly #key: string;
  #progress: Progress;
  #list = { began: 0, seen: new Set<string>() };
  #refusedSince?: Time;

  constructor(notebook: Notebook, progress: Progress) {
    this.#notebook = notebook;
    this.#key = watchKey(progress);
    this.#progress = progress;
    this.#write({});
  }

  listing(): void {
    this.#list = { began: this.#now, seen: new Set() };
    // Played back over the objects of a later list, old events would look like changes.
    this.#write({}, { version: undefined });
  }

  listed(objects: KubeObject[]): void {
    for (const object of objects) {
      this.#list.seen.add(describeRef(this.#refOf(object)));
      this.#take(object, false, this.#comparison());
    }
  }

  listEnded(version: string): void {
    const { began, seen } = this.#list;
    for (const [key, held] of this.#objects)
      if (!seen.has(key)) this.#remove(held, this.#comparison());
    seen.clear();
    // A kind that may be listed and not watched goes on being compared from time to time.
    this.#refusedSince = undefined;
    this.#write({}, { version, heardAt: began, since: this.#progress.since ?? this.#now });
  }

  changed(object: KubeObject, { deleted, late }: { deleted: boolean; late: boolean }): void {
    const now = this.#now;
    const heardAt = late ? this.#progress.heardAt : now;
    const reached = { version: object.metadata.resourceVersion, heardAt };
    this.#take(object, deleted, { now, unseenSince: late ? heardAt : undefined }, reached);
    this.#advance(reached);
  }

  watching(version?: string): void {
    this.#refusedSince = undefined;
    if (version !== undefined) this.#advance({ version, heardAt: this.#now });
    if (this.#progress.blind !== undefined) this.#write({}, { blind: undefined });
  }

  failed(error: unknown): void {
    const isRefusal = error instanceof Refusal;
    this.#refusedSince = isRefusal ? (this.#refusedSince ?? this.#now) : undefined;
    const blind = isRefusal
      ? 'Pullcord may not list and watch it'
      : truncate(messageOf(error), 200);
    const isForGood = this.#now >= (this.#refusedSince ?? Infinity) + REFUSED_FOR_GOOD;
    if (isForGood && this.#progress.since !== undefined)
      this.#write({ forget: 'objects' }, { blind, since: undefined, version: undefined });
    else if (blind !== this.#progress.blind) this.#write({}, { blind });
  }

  get #now(): Time {
    return this.#notebook.clock.now();
  }

  get #objects(): Map<string, Held> {
    return this.#notebook.contents.watches.get(this.#key)?.objects ?? new Map<string, Held>();
  }

  #refOf({ metadata }: KubeObject): ObjectRef {
    const { namespace = '' } = metadata as { namespace?: string };
    return { kind: this.#progress.kind, namespace, name: metadata.name };
  }

  /** A first list has nothing to be compared with. */
  #comparison(): Sighting | undefined {
    const { since, heardAt } = this.#progress;
    if (since === undefined) return undefined;
    return { now: this.#now, unseenSince: heardAt ?? since, compared: true };
  }

  /** What changes nothing else reaches the disk with the next beat. */
  #advance(reached: Partial<Progress>): void {
    this.#progress = { ...this.#progress, ...reached };
    this.#notebook.contents.apply({ watch: this.#progress });
  }

  #write(update: Update, reached: Partial<Progress> = {}, entry?: Entry): void {
    this.#progress = { ...this.#progress, ...reached };
    this.#notebook.write({ ...update, watch: this.#progress }, entry);
  }

  #remove(held: Held, sighting?: Sighting, reached?: Partial<Progress>, asked?: Time): void {
    const { kind, namespace, name } = held;
    const entry = sighting && noteDeletion(knownOf(held), sighting, asked);
    this.#write({ gone: { kind, namespace, name } }, reached, entry);
  }

  /** With no `sighting`, it makes no entry. */
  #take(
    object: KubeObject,
    deleted: boolean,
    sighting?: Sighting,
    reached?: Partial<Progress>,
  ): void {
    const { metadata } = object;
    const ref = this.#refOf(object);
    let held = this.#objects.get(describeRef(ref));
    if (held && held.marks.uid !== metadata.uid) {
      const latest = Math.min(this.#now, toTime(metadata.creationTimestamp) || Infinity);
      this.#remove(held, sighting && { ...sighting, now: latest });
      held = undefined;
    }
    // Finalizers may keep it for a while, and nothing can call its deletion off.
    const asked = toTime(metadata.deletionTimestamp ?? '') || undefined;
    const isGone = deleted || asked !== undefined;
    const authored = isGone ? undefined : authoredOf(ref.kind, object);
    if (!authored) {
      if (held) this.#remove(held, isGone ? sighting : undefined, reached, asked);
      return;
    }

    const is = { authored, marks: marksOf(ref, metadata) };
    const version = holdsSecrets(ref.kind) ? metadata.resourceVersion : undefined;
    const sum = digest([authored, { ...is.marks, version }]);
    if (sum === held?.digest) return;
    const autoscaler = (): Authored | undefined => autoscalerOf(this.#notebook.contents, ref);
    const entry =
      sighting &&
      (held
        ? noteEdit(knownOf(held), is, object, sighting, autoscaler)
        : noteCreation(is, object, sighting));
    const next = { ...ref, marks: is.marks, digest: sum, packed: pack(authored) };
    this.#write({ object: next }, reached, entry);
  }
}
