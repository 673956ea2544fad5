import type { z } from 'zod';
import { isObject } from '../base/json.ts';
import { valueUnder } from '../base/select.ts';
import { toServices } from './backstage-relations.ts';
import * as backstage from './backstage.ts';
import { CatalogDocument } from './catalog.ts';
import type { Config, Doubts, LoadedConfig, Problem, ServiceCatalog } from './config.ts';
import { checkAcrossFiles, checkClashes } from './cross-checks.ts';
import { findDoubts } from './doubts.ts';
import {
  byPath,
  canonical,
  KILL_SWITCH_FILE,
  policyName,
  roleOf,
  SETTINGS_FILE,
  type FileRole,
} from './files.ts';
import type { ConfigDocument } from './mentions.ts';
import { misplacedConfig } from './misplaced.ts';
import { KillSwitch, Policy } from './policy.ts';
import { ProblemList } from './problem-list.ts';
import { checkRules } from './rules.ts';
import { isIn, type Scope } from './scope.ts';
import { Settings } from './settings.ts';
import { checkShape } from './shape.ts';
import { parseFile, type YamlDocument } from './yaml.ts';

const REQUIRED = [
  { file: SETTINGS_FILE, fix: 'Run "pullcord init" to create it.' },
  { file: KILL_SWITCH_FILE, fix: 'Create it, with the line "engaged: false".' },
];

/**
 * Turns an operations repository's files into its rules, or into every mistake in them. It never
 * throws. `unreadable` is for files that exist, but whose text the caller could not get.
 */
export function loadConfig(
  files: ReadonlyMap<string, string>,
  unreadable: readonly Problem[] = [],
): LoadedConfig {
  const loader = new Loader();
  const problems = loader.problemsOf(() => loader.load(files, unreadable));
  const config = problems.length === 0 ? loader.assemble() : undefined;
  return config
    ? { ok: true, config, doubts: loader.doubtsAbout(config) }
    : { ok: false, problems };
}

/** Like `loadConfig`, for a folder that may hold nothing but `catalogs/`. */
export function loadServiceCatalog(
  files: ReadonlyMap<string, string>,
): { ok: true; catalog: ServiceCatalog } | { ok: false; problems: Problem[] } {
  const loader = new Loader();
  const problems = loader.problemsOf(() => loader.loadCatalogs(files));
  return problems.length === 0
    ? { ok: true, catalog: loader.serviceCatalog() }
    : { ok: false, problems };
}

/** Takes each file through its syntax, schema and rules, then checks the names between files. */
class Loader {
  private currentFile = SETTINGS_FILE;
  private readonly problems = new ProblemList();
  private readonly documents: ConfigDocument[] = [];
  /** Files that were not read whole, with their text if there is any to search. */
  private readonly broken: { role: FileRole | undefined; text?: string }[] = [];

  private settings: Settings | undefined;
  private killSwitch: KillSwitch | undefined;
  private readonly policies = new Map<string, Policy | undefined>();
  private readonly catalogs: z.infer<typeof CatalogDocument>[] = [];
  private readonly entities: backstage.ServiceEntity[] = [];

  problemsOf(load: () => void): Problem[] {
    try {
      load();
    } catch (error) {
      this.problems.stop(this.currentFile, error);
    }
    return this.problems.sorted();
  }

  load(files: ReadonlyMap<string, string>, unreadable: readonly Problem[]): void {
    for (const problem of unreadable) {
      this.problems.add(problem);
      // It may be a whole folder.
      this.broken.push({ role: roleOf(problem.file) ?? roleOf(`${problem.file}/any.yaml`) });
    }
    const paths = new Set([...files.keys(), ...unreadable.map(({ file }) => file)]);
    const present = new Set([...paths, ...this.refuseMisplaced(files)].map(canonical));
    for (const { file, fix } of REQUIRED) {
      if (unreadable.some((folder) => file.startsWith(`${folder.file}/`))) continue;
      if (!present.has(file))
        this.problems.add({ file, line: 1, message: 'the file is missing', fix });
    }

    for (const [file, text] of [...files].sort(([a], [b]) => byPath(a, b))) {
      const role = roleOf(file);
      if (!role) continue;
      this.currentFile = file;
      if (canonical(file) !== file && paths.has(canonical(file))) {
        const message = `${canonical(file)} exists too`;
        this.problems.add({ file, line: 1, message, fix: 'Merge the two files into one.' });
        this.broken.push({ role, text });
      } else {
        this.readFile(file, role, text);
      }
    }

    const { documents, broken } = this;
    const hasEnvironments = documents.some(
      ({ role, source }) => role === 'settings' && valueUnder(source.value, ['environments']),
    );
    if (!hasEnvironments) broken.push({ role: 'settings' });
    const mayHide = (role: FileRole, name: string): boolean =>
      broken.some((file) => file.role === role && (file.text?.includes(name) ?? true));
    const policyFiles = [...present].filter((path) => roleOf(path) === 'policy');
    for (const mistake of checkAcrossFiles({ documents, policyFiles, mayHide }))
      this.problems.report(mistake.source, [mistake]);
  }

  loadCatalogs(files: ReadonlyMap<string, string>): void {
    this.refuseMisplaced(files, 'catalog');
    for (const [file, text] of [...files].sort(([a], [b]) => byPath(a, b))) {
      this.currentFile = file;
      if (roleOf(file) === 'catalog') this.readFile(file, 'catalog', text);
    }
    for (const mistake of checkClashes(this.documents))
      this.problems.report(mistake.source, [mistake]);
  }

  serviceCatalog(): ServiceCatalog {
    return {
      services: toServices(this.entities),
      edges: this.catalogs.flatMap(({ edges }) => edges),
      ties: this.catalogs.flatMap(({ ties }) => ties),
      manifests: this.catalogs.flatMap(({ manifests }) => manifests),
    };
  }

  assemble(): Config | undefined {
    const { settings, killSwitch, catalogs } = this;
    if (!settings || !killSwitch) return undefined;
    const policies = Object.entries(settings.environments).flatMap(([name, environment]) => {
      const policy = this.policies.get(environment.policy);
      return policy ? [[name, policyIn(name, policy)] as const] : [];
    });
    return {
      settings,
      actions: catalogs.flatMap(({ actions }) => actions),
      failureClasses: catalogs.flatMap(({ failureClasses }) => failureClasses),
      queries: catalogs.flatMap(({ queries }) => queries),
      ...this.serviceCatalog(),
      policies: new Map(policies),
      killSwitch,
    };
  }

  doubtsAbout(config: Config): Doubts {
    return findDoubts({ config, documents: this.documents, policies: this.policies });
  }

  /** Gives the required files that they stand for, so that those are not reported as missing too. */
  private refuseMisplaced(files: ReadonlyMap<string, string>, only?: FileRole): string[] {
    return [...files].flatMap(([file, text]) => {
      this.currentFile = file;
      const misplaced = misplacedConfig(file, text);
      if (!misplaced || misplaced.role !== (only ?? misplaced.role)) return [];
      this.problems.add(misplaced.problem);
      this.broken.push({ role: misplaced.role, text });
      return misplaced.role === 'policy' ? [] : misplaced.home;
    });
  }

  private readFile(file: string, role: FileRole, text: string): void {
    const { sources, problems, whole } = parseFile(file, text);
    for (const problem of problems) this.problems.add(problem);
    if (!whole) this.broken.push({ role, text });
    if (role === 'catalog') {
      for (const source of sources) this.readCatalog(source, text);
      return;
    }
    if (!whole) return;

    const [source = emptySource(file), second] = sources;
    if (second) {
      const message = 'this file can hold only one YAML document';
      this.problems.report(second, [{ path: [], message, fix: 'Remove the "---" above it.' }]);
      this.broken.push({ role, text });
    } else if (role === 'settings') {
      this.settings = this.read(role, source, Settings);
    } else if (role === 'policy') {
      this.policies.set(policyName(file), this.read(role, source, Policy));
    } else {
      this.killSwitch = this.read(role, source, KillSwitch);
    }
  }

  private readCatalog(source: YamlDocument, text: string): void {
    if (valueUnder(source.value, ['apiVersion']) === undefined) {
      const catalog = this.read('catalog', source, CatalogDocument);
      if (catalog) this.catalogs.push(catalog);
      else if (!isListsOnly(source.value)) this.broken.push({ role: 'catalog', text });
    } else if (!backstage.isEntity(source.value)) {
      const message = 'this document is neither a Pullcord catalog nor a Backstage entity';
      const fix = 'Write "apiVersion: backstage.io/v1alpha1", or move it out of catalogs/.';
      this.problems.report(source, [{ path: ['apiVersion'], message, fix }]);
    } else {
      this.readEntity(source);
    }
  }

  private readEntity(source: YamlDocument): void {
    const catalogKeys = Object.keys(CatalogDocument.shape);
    this.problems.report(source, backstage.checkEntity(source.value, catalogKeys));
    const isService = backstage.isService(source.value);
    if (!isService && !backstage.isResource(source.value)) {
      checkShape(source, backstage.Entity, this.problems);
      return;
    }
    const entity = checkShape(source, backstage.ServiceEntity, this.problems);
    if (entity) this.entities.push(entity);
    if (!isService) return;
    this.problems.report(source, backstage.checkOwnKeys(source.value));
    this.documents.push({ role: 'component', source });
  }

  private read<T>(role: FileRole, source: YamlDocument, schema: z.ZodType<T>): T | undefined {
    const value = checkShape(source, schema, this.problems);
    this.problems.report(source, checkRules(role, source.value));
    this.documents.push({ role, source });
    return value;
  }
}

/** Environments may share a file, and each gets only the entries that are for it. */
function policyIn(environment: string, policy: Policy): Policy {
  const own = <Entry extends Scope>(entries: Entry[]): Entry[] =>
    entries
      .filter((entry) => isIn(entry, environment))
      .map((entry) => (entry.environments ? { ...entry, environments: undefined } : entry));
  const { approvers, freezes, autoMerge } = policy;
  return { ...policy, approvers: own(approvers), freezes: own(freezes), autoMerge: own(autoMerge) };
}

/** Whether all that a catalog document declares is where references look for it. */
function isListsOnly(document: unknown): boolean {
  return (
    isObject(document) &&
    Object.entries(document).every(
      ([key, items]) => key in CatalogDocument.shape && Array.isArray(items),
    )
  );
}

function emptySource(file: string): YamlDocument {
  return { file, value: {}, lineOf: () => 1, rename: () => undefined };
}
