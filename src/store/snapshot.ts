import { LRUCache } from 'lru-cache';
import { decodeRecord, RecordError } from '../core/api/v1/codec.ts';
import { ClaimPointer, Outcome, type RecentClaim } from '../core/api/v1/execution.ts';
import type { Oid } from '../core/api/v1/fields.ts';
import { OpenPointer } from '../core/api/v1/incident.ts';
import { CLAIMS, OPEN, recordPath } from '../core/api/v1/paths.ts';
import { isRulesReviewPath, RULES_REVIEWS, RulesReview } from '../core/api/v1/rules-review.ts';
import { messageOf } from '../core/base/errors.ts';
import type { Time } from '../core/base/time.ts';
import type { LoadedConfig } from '../core/config/config.ts';
import { isConfigPath } from '../core/config/files.ts';
import { loadConfig } from '../core/config/load.ts';
import { readRecord } from '../core/govern/audit.ts';
import type { FileChange } from '../core/govern/decision.ts';
import { setbackFolder, type Granted } from '../core/govern/grants.ts';
import { withoutLoosening } from '../core/govern/rules.ts';
import type { Incident } from '../core/incident/fold.ts';
import { redactAndCap } from '../core/redact/redact-and-cap.ts';
import { MODE, type GitObjects, type TreeEntry } from '../ports/repository.ts';
import { memoFor } from './git/cache.ts';
import { readRecordText } from './git/read-within.ts';
import { entryAt } from './git/tree.ts';
import { readIncident } from './incident-folders.ts';
import { rulesFingerprint } from './rules/changes.ts';
import { configFilesIn, readConfig } from './rules/files.ts';

// Keyed by content hash, so these hold for every commit.
const configs = memoFor<LoadedConfig>(16);
const reviews = memoFor<LastReview>(16);
const inForce = memoFor<LoadedConfig>(16);
const pointers = memoFor<string>(4000);
const parsedConfigs = new LRUCache<string, LoadedConfig>({ max: 16 });

export interface OpenIncidents {
  incidents: Incident[];
  /** One unreadable incident must not hide the others. */
  damaged: { key: string; error: string }[];
}

/** The newest file in `incidents/rules`. */
export interface LastReview {
  number: number;
  /** Left out where there is none, or it cannot be read. */
  review?: RulesReview;
}

/** What a review leaves in force, before the files of any later commit are looked at. */
export async function rulesUnder(
  git: GitObjects,
  { reviewed, tightened }: Pick<RulesReview, 'reviewed' | 'tightened'>,
): Promise<LoadedConfig> {
  const commits = [reviewed, ...tightened];
  try {
    return await inForce(git)(commits.join(), async () => {
      const all: LoadedConfig[] = [];
      for (const commit of commits) all.push(await new Snapshot(git, commit).writtenRules());
      return all.reduce(withoutLoosening);
    });
  } catch (error) {
    // A record may name a commit that is not there. A pull request can still put that right.
    const message = `a commit cannot be read (${messageOf(error)})`;
    return { ok: false, problems: [{ file: RULES_REVIEWS, line: 1, message, fix: '' }] };
  }
}

/** The operations repository at one commit. */
export class Snapshot {
  readonly git: GitObjects;
  readonly commit: Oid;
  #open?: Promise<OpenIncidents>;
  #rules?: Promise<LoadedConfig>;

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
  rules(): Promise<LoadedConfig> {
    return (this.#rules ??= this.#rulesInForce().catch((error: unknown) => {
      this.#rules = undefined;
      throw error;
    }));
  }

  async #rulesInForce(): Promise<LoadedConfig> {
    const [written, { review }] = [await this.writtenRules(), await this.lastReview()];
    if (!review) return written;
    const reviewed = await rulesUnder(this.git, review);
    if (!reviewed.ok) return withoutLoosening(reviewed, written);
    const key = [
      review.reviewed,
      ...review.tightened,
      await rulesFingerprint(this.git, this.commit),
    ];
    return inForce(this.git)(key.join(), () =>
      Promise.resolve(withoutLoosening(reviewed, written)),
    );
  }

  writtenRules(): Promise<LoadedConfig> {
    return this.rulesAfter([]);
  }

  /** For text on its way to git, the forge or a notice, with the patterns that the rules give. */
  async redact<T>(outside: T): Promise<T> {
    const rules = await this.rules();
    return (await redactAndCap(outside, rules.ok ? rules.config.settings.redact : [])).value;
  }

  async lastReview(): Promise<LastReview> {
    const folder = await this.entry(RULES_REVIEWS);
    if (folder?.mode !== MODE.folder) return { number: 0 };
    return reviews(this.git)(folder.oid, async () => {
      const last = (await this.git.readTree(folder.oid)).findLast(({ name }) =>
        isRulesReviewPath(`${RULES_REVIEWS}/${name}`),
      );
      if (!last) return { number: 0 };
      const text = last.mode === MODE.file ? await readRecordText(this.git, last.oid) : '';
      const review = readRecord(RulesReview, last.name, text);
      return {
        number: Number.parseInt(last.name, 10),
        review: review instanceof RecordError ? undefined : review,
      };
    });
  }

  /** The rules as they would be with these changes merged. */
  async rulesAfter(changes: FileChange[]): Promise<LoadedConfig> {
    const files = await configFilesIn(this.git, await this.tree());
    for (const { path, after } of changes) {
      if (after && isConfigPath(path)) files.set(path, after);
      else files.delete(path);
    }
    const key = JSON.stringify([...files]);
    return configs(this.git)(key, async () => {
      const { texts, unreadable } = await readConfig(this.git, files);
      const config = parsedConfigs.get(key) ?? loadConfig(texts, unreadable);
      parsedConfigs.set(key, config);
      return config;
    });
  }

  async incident(path: string): Promise<Incident | undefined> {
    const entry = await this.entry(path);
    if (entry?.mode !== MODE.folder) return undefined;
    return readIncident(this.git, path, entry.oid);
  }

  /** Leaves out any that is missing or damaged, which the dashboard reports where it matters. */
  async readableIncidents(paths: Iterable<string>): Promise<Incident[]> {
    const incidents: Incident[] = [];
    for (const path of paths) {
      const incident = await this.incident(path).catch((error: unknown) => {
        if (!(error instanceof RecordError)) throw error;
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

  open(): Promise<OpenIncidents> {
    return (this.#open ??= this.#readOpen().catch((error: unknown) => {
      this.#open = undefined;
      throw error;
    }));
  }

  async #readOpen(): Promise<OpenIncidents> {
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
  }

  /** When an action last missed, was reverted or saw its trouble return. */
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
