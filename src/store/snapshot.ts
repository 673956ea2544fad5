import { LRUCache } from 'lru-cache';
import { decodeRecord, LARGE_RECORD, RecordError, tryDecodeRecord } from '../core/api/v1/codec.ts';
import { ClaimPointer, Outcome, type RecentClaim } from '../core/api/v1/execution.ts';
import type { Oid } from '../core/api/v1/fields.ts';
import { OpenPointer } from '../core/api/v1/incident.ts';
import { Mute } from '../core/api/v1/mute.ts';
import { CLAIMS, MUTES, OPEN, recordPath } from '../core/api/v1/paths.ts';
import type { Time } from '../core/base/time.ts';
import type { LoadedConfig } from '../core/config/config.ts';
import { setbackFolder, type Granted } from '../core/govern/grants.ts';
import { foldIncident, type Incident } from '../core/incident/fold.ts';
import { redactAndCap } from '../core/redact/redact.ts';
import { MODE, type GitObjects, type TreeEntry } from '../ports/repository.ts';
import { lazy, memo, memoFor, perRepository, type Memo } from './git/cache.ts';
import { readRecordText } from './git/read-within.ts';
import { entryAt, filesIn } from './git/tree.ts';
import { lastReview, rulesInForce, writtenRules, type LastReview } from './rules/in-force.ts';

/** Keyed by content hash, so it holds for every commit. */
const pointers = memoFor<string>(4000);

/** More than can be open at once. */
const MAX_INCIDENTS = 2000;

/** The pushed one, one that is being built, and one that a slow step still looks at. */
const VERSIONS = 3;

interface Remembered {
  versions: Memo<Incident>;
  /** The large records of the version that was read last, which the next one will have too. */
  large: Map<Oid, string>;
}

const remembered = perRepository(
  () =>
    new LRUCache<string, Remembered>({
      max: MAX_INCIDENTS,
      memoMethod: () => ({ versions: memo(VERSIONS), large: new Map() }),
    }),
);

/** Folds an incident's folder. A storm's incident is large and has many versions, so few of each are kept. */
function readIncident(git: GitObjects, path: string, tree: Oid): Promise<Incident> {
  const known = remembered(git).memo(path);
  return known.versions(tree, async () => {
    const files = [...(await filesIn(git, tree))].filter(([name]) => name.endsWith('.yaml'));
    const reads = files.map(async ([name, { oid }]) => {
      // A proposal is whatever someone merged, so the fold takes only its hash.
      const text = name.endsWith('/proposal.yaml')
        ? ''
        : (known.large.get(oid) ?? (await readRecordText(git, oid)));
      return [name, { oid, text }] as const;
    });
    const folder = await Promise.all(reads);
    known.large = new Map(
      folder.flatMap(([, { oid, text }]) => (text.length > LARGE_RECORD ? [[oid, text]] : [])),
    );
    return foldIncident(path, new Map(folder));
  });
}

interface OpenIncidents {
  incidents: Incident[];
  /** One unreadable incident must not hide the others. */
  damaged: { key: string; error: string }[];
}

/** The operations repository at one commit. */
export class Snapshot {
  readonly git: GitObjects;
  readonly commit: Oid;

  constructor(git: GitObjects, commit: Oid) {
    this.git = git;
    this.commit = commit;
  }

  async tree(): Promise<Oid> {
    return (await this.git.readCommit(this.commit)).tree;
  }

  async entry(path: string): Promise<TreeEntry | undefined> {
    return entryAt(this.git, await this.tree(), path);
  }

  async list(folder: string): Promise<TreeEntry[]> {
    const entry = await this.entry(folder);
    return entry?.mode === MODE.folder ? this.git.readTree(entry.oid) : [];
  }

  async read(path: string): Promise<string | undefined> {
    const entry = await this.entry(path);
    return entry && entry.mode !== MODE.folder ? this.git.readBlob(entry.oid) : undefined;
  }

  /** The rules in force: those in the files, less whatever they loosen that has skipped review. */
  readonly rules: () => Promise<LoadedConfig> = lazy(async () =>
    rulesInForce(this.git, this.commit, (await this.lastReview()).review),
  );

  writtenRules(): Promise<LoadedConfig> {
    return writtenRules(this.git, this.commit);
  }

  lastReview(): Promise<LastReview> {
    return lastReview(this.git, this.commit);
  }

  /** For text on its way to git, the forge or a notice, with the patterns that the rules give. */
  async redact<T>(outside: T): Promise<T> {
    const rules = await this.rules();
    return (await redactAndCap(outside, rules.ok ? rules.config.settings.redact : [])).value;
  }

  async incident(path: string): Promise<Incident | undefined> {
    const entry = await this.entry(path);
    if (entry?.mode !== MODE.folder) return undefined;
    return readIncident(this.git, path, entry.oid);
  }

  /** Leaves out any that is missing or damaged. `damage` is told why each of the latter cannot be read. */
  async readableIncidents(paths: Iterable<string>, damage: string[] = []): Promise<Incident[]> {
    const incidents: Incident[] = [];
    for (const path of paths) {
      const incident = await this.incident(path).catch((error: unknown) => {
        if (!(error instanceof RecordError)) throw error;
        damage.push(error.message);
      });
      if (incident) incidents.push(incident);
    }
    return incidents;
  }

  async #pointedAt({ name, oid }: TreeEntry): Promise<Incident> {
    const pointer = `${OPEN}/${name}`;
    const path = await pointers(this.git)(
      oid,
      async () => decodeRecord(OpenPointer, pointer, await readRecordText(this.git, oid)).incident,
    );
    const incident = await this.incident(path);
    if (!incident) throw new RecordError(`${pointer} points to ${path}, which is not there.`);
    return incident;
  }

  readonly open = lazy(async () => {
    const open: OpenIncidents = { incidents: [], damaged: [] };
    for (const entry of await this.list(OPEN)) {
      try {
        open.incidents.push(await this.#pointedAt(entry));
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
        open.damaged.push({ key: entry.name, error: error.message });
      }
    }
    return open;
  });

  /** Planned work that is in force, is to come or has only just ended, soonest first. One that cannot be read mutes nothing. */
  readonly mutes = lazy(async () => {
    const mutes: (Mute & { path: string })[] = [];
    for (const { name, oid, mode } of await this.list(MUTES)) {
      const path = `${MUTES}/${name}`;
      const text = mode === MODE.file ? await readRecordText(this.git, oid) : '';
      const mute = tryDecodeRecord(Mute, path, text);
      if (!(mute instanceof RecordError)) mutes.push({ ...mute, path });
    }
    return mutes.sort((a, b) => a.from - b.from);
  });

  /** When an action last missed, was reverted or saw its symptom return. */
  async lastSetback(granted: Granted): Promise<Time | undefined> {
    const times = (await this.list(setbackFolder(granted))).map(({ name }) => Number(name) || 0);
    return times.length > 0 ? Math.max(...times) : undefined;
  }

  async claims(): Promise<RecentClaim[]> {
    const entries = await this.list(CLAIMS);
    return Promise.all(
      entries.map(async ({ name, oid }) => {
        const pointer = `${CLAIMS}/${name}`;
        const claim = decodeRecord(ClaimPointer, pointer, await readRecordText(this.git, oid));
        const path = recordPath({ path: claim.attempt }, 'outcome');
        const outcome = await this.read(path);
        const result =
          outcome === undefined ? undefined : decodeRecord(Outcome, path, outcome).result;
        return { ...claim, pointer, held: !result, result };
      }),
    );
  }
}
