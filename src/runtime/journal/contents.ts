import type { Time } from '../../core/base/time.ts';
import { BOUNDS, type Bounds } from '../../core/journal/bounds.ts';
import type { Progress, Trimmed } from '../../core/journal/coverage.ts';
import type { Authored } from '../../core/journal/entry.ts';
import type { Marks } from '../../core/journal/note.ts';
import { describeRef, type ObjectRef } from '../../core/kinds/objects.ts';
import type { JournalFile } from '../../ports/journal.ts';
import { Entries, type KeptEntry } from './entries.ts';
import { fromLine, type Packed } from './packed.ts';

export const FORMAT = 1;

export interface Header {
  format: number;
  environment: string;
  cluster?: string;
}

/** An object as it was last seen. */
export interface Held extends ObjectRef {
  marks: Marks;
  /** Of all that is held, so that a change of status alone costs no unpacking. */
  digest: string;
  packed: Packed<Authored>;
}

/**
 * One line of the file. An entry shares its line with the state and the version that it leads to, so
 * the lines up to any point are the journal as it once was, and a start can go on from there.
 */
export interface Update {
  header?: Header;
  /** The watch that `object`, `gone` and `forget` are of. */
  watch?: Progress;
  object?: Held;
  gone?: ObjectRef;
  /** Drops the watch's objects, and with `all` the watch too. */
  forget?: 'objects' | 'all';
  entry?: KeptEntry;
  trimmed?: Trimmed;
  /** The process was running then. The first ends what the file was begun with. */
  beat?: { at: Time; keptFrom: Time };
}

export interface Watched {
  progress: Progress;
  objects: Map<string, Held>;
}

export function watchKey({ kind, namespace }: Pick<Progress, 'kind' | 'namespace'>): string {
  return `${kind} ${namespace}`;
}

/** All that the journal holds. It changes only by updates, in memory as on disk. */
export class Contents {
  header?: Header;
  beat?: Update['beat'];
  readonly watches = new Map<string, Watched>();
  readonly entries: Entries;

  constructor(bounds: Bounds = BOUNDS) {
    this.entries = new Entries(bounds);
  }

  apply({ header, watch, object, gone, forget, entry, trimmed, beat }: Update): void {
    if (watch) {
      const objects = this.watches.get(watchKey(watch))?.objects ?? new Map<string, Held>();
      this.watches.set(watchKey(watch), { progress: watch, objects });
      if (object) objects.set(describeRef(object), object);
      if (gone) objects.delete(describeRef(gone));
      if (forget) objects.clear();
      if (forget === 'all') this.watches.delete(watchKey(watch));
    }
    if (entry) this.entries.add(entry);
    if (trimmed) this.entries.noteTrimmed(trimmed);
    this.header = header ?? this.header;
    this.beat = beat ?? this.beat;
  }

  /** The fewest updates that give the same contents. */
  asUpdates(): Update[] {
    return [
      { header: this.header },
      ...[...this.watches.values()].flatMap(({ progress, objects }) => {
        const watch = { kind: progress.kind, namespace: progress.namespace };
        return [...[...objects.values()].map((object) => ({ watch, object })), { watch: progress }];
      }),
      ...[...this.entries.all].map((entry) => ({ entry })),
      ...[...this.entries.trimmed.values()].map((trimmed) => ({ trimmed })),
      { beat: this.beat },
    ];
  }
}

/** It stops at the first line that is damaged. `lost` says what that cost, in words. */
export async function readContents(
  file: Pick<JournalFile, 'read'>,
  bounds?: Bounds,
): Promise<{ contents: Contents; lost?: string }> {
  const contents = new Contents(bounds);
  let [lines, firstBad] = [0, 0];
  for await (const line of file.read()) {
    lines++;
    if (firstBad > 0) break;
    const update = fromLine(line) as Update | undefined;
    if (update && (contents.header ?? update.header)?.format === FORMAT) contents.apply(update);
    else firstBad = lines;
  }
  if (lines > 0 && !contents.beat)
    return { contents: new Contents(bounds), lost: 'all of it, so it begins again' };
  // A last line that is cut short was being written, and its change will be seen again.
  if (firstBad === 0 || firstBad === lines) return { contents };
  return { contents, lost: `its lines from ${firstBad} on, so it goes on from before them` };
}
