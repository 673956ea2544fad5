import { isObject } from '../base/json.ts';
import { valueUnder } from '../base/select.ts';
import { declaredWorkloadOf, NAMESPACE, WORKLOAD, WorkloadMetadata } from './backstage.ts';
import { Action } from './catalog.ts';
import type { DeclaredService } from './config.ts';
import { policyName, type FileRole } from './files.ts';
import {
  find,
  SERVICES_USED,
  type ConfigDocument,
  type Located,
  type Mention,
  type Place,
} from './mentions.ts';
import { list, quote, suggest } from './mistake.ts';
import { SIGNS } from './rules.ts';
import { Environment } from './settings.ts';

interface ConfigFiles {
  documents: ConfigDocument[];
  /** Readable or not. */
  policyFiles: string[];
  /** Whether a part of such a file that could not be read may declare the name. */
  mayHide(role: FileRole, name: string): boolean;
}

interface DeclaredName {
  noun: string;
  declared: [role: FileRole, pattern: string];
  used: Place[];
}

/** Names are checked on raw YAML, so that no other mistake in an item hides a broken reference. */
const DECLARED_NAMES: DeclaredName[] = [
  {
    noun: 'query',
    declared: ['catalog', 'queries.*.name'],
    used: [
      ['catalog', 'actions.*.success.query'],
      ['catalog', `${SIGNS}.query`],
    ],
  },
  {
    noun: 'failure class',
    declared: ['catalog', 'failureClasses.*.name'],
    used: [['catalog', 'actions.*.failureClasses.*']],
  },
  {
    noun: 'action',
    declared: ['catalog', 'actions.*.name'],
    used: [
      ['policy', 'autoMerge.*.action'],
      ['policy', 'freezes.*.exempt.*'],
    ],
  },
  {
    noun: 'environment',
    declared: ['settings', 'environments~'],
    used: [
      ['policy', 'live~'],
      ['policy', 'autoMerge.*.environment'],
      ['policy', 'approvers|freezes|autoMerge.*.environments.*'],
      ['catalog', 'actions.*.environments.*'],
      ['catalog', 'manifests.*.environment'],
      ['settings', 'sources.slos|logs.*.environments.*'],
      ['settings', 'sources.goldenSignals.environments.*'],
      ['settings', 'sources.goldenSignals.queries.*.environments.*'],
    ],
  },
  { noun: 'SLO', declared: ['settings', 'sources.slos.*.name'], used: [] },
  {
    noun: 'golden signal',
    declared: ['settings', 'sources.goldenSignals.queries.*.name'],
    used: [],
  },
  { noun: 'log source', declared: ['settings', 'sources.logs.*.name'], used: [] },
];

const TIERS_USED: Place[] = [
  ['settings', 'defaultTier'],
  ['catalog', 'actions.*.tiers.*'],
  ['component', 'metadata.labels.pullcord/tier'],
];

export function* checkAcrossFiles(files: ConfigFiles): Generator<Located> {
  for (const names of DECLARED_NAMES) yield* checkNames(files, names);
  yield* checkPolicyFiles(files);
  yield* checkTiers(files);
  yield* checkServices(files);
  yield* checkAutoMerge(files);
  yield* checkManifests(files);
  yield* checkClashes(files.documents);
}

function placeOf({ source, path }: Mention): string {
  return `${source.file}:${source.lineOf(path)}`;
}

function unknown(noun: string, { source, path, name }: Mention, fix: string): Located {
  return { source, path, message: `unknown ${noun} ${quote(name)}`, fix };
}

/** Yields a mistake for each name that is declared again, and returns the first of each by its key. */
function* declaredOnce(
  noun: string,
  mentions: Mention[],
  keyOf = ({ name }: Mention): string => name,
): Generator<Located, Map<string, Mention>> {
  const known = new Map<string, Mention>();
  for (const mention of mentions) {
    const first = known.get(keyOf(mention));
    if (first) {
      const message = `${noun} ${quote(mention.name)} is already declared at ${placeOf(first)}`;
      yield { ...mention, message, fix: 'Rename or remove one of them.' };
    } else {
      known.set(keyOf(mention), mention);
    }
  }
  return known;
}

function* checkNames(files: ConfigFiles, names: DeclaredName): Generator<Located> {
  const known = yield* declaredOnce(names.noun, find(files, names.declared));
  const [role] = names.declared;
  const declare = `Declare it in ${role === 'catalog' ? 'catalogs/' : 'pullcord.yaml'}`;
  for (const use of find(files, ...names.used)) {
    if (known.has(use.name) || files.mayHide(role, use.name)) continue;
    yield unknown(names.noun, use, suggest(use.name, [...known.keys()], declare));
  }
}

/** The policy that each environment names, or gets by default. */
function policiesUsed(files: ConfigFiles): Mention[] {
  return find(files, ['settings', 'environments~']).flatMap(({ source, path }) => {
    const environment = valueUnder(source.value, path);
    if (!isObject(environment)) return [];
    const name = Environment.shape.policy.safeParse(environment.policy).data;
    return name === undefined ? [] : [{ source, path: [...path, 'policy'], name }];
  });
}

function* checkPolicyFiles(files: ConfigFiles): Generator<Located> {
  const known = files.policyFiles.map(policyName);
  const used = policiesUsed(files);
  for (const { source, path, name } of used) {
    if (known.includes(name) || files.mayHide('policy', name)) continue;
    const create = name === 'kill-switch' ? 'Add a policy' : `Create policies/${name}.yaml`;
    yield unknown('policy', { source, path, name }, suggest(name, known, create));
  }
  for (const { source, path, name } of used) {
    const environment = String(path.at(-2));
    const meant = known.find((file) => file.toLowerCase() === environment.toLowerCase());
    if (meant === undefined || used.some((other) => other.name === meant)) continue;
    const message = `${environment} uses the policy ${quote(name)}, so policies/${meant}.yaml does nothing`;
    const rename = meant === environment ? '' : ' and name the file in the same case';
    const fix = `Write "policy: ${environment}"${rename}, or remove that file.`;
    yield { source, path, message, fix };
  }
}

function* checkTiers(files: ConfigFiles): Generator<Located> {
  const used = new Set(policiesUsed(files).map(({ name }) => name));
  const policies = files.documents.flatMap(({ role, source: { file, value } }) => {
    const tiers = valueUnder(value, ['tiers']);
    return role === 'policy' && used.has(policyName(file)) && isObject(tiers)
      ? [{ file, tiers }]
      : [];
  });
  for (const { source, path, name } of find(files, ...TIERS_USED)) {
    const lacking = policies.filter(({ tiers }) => !Object.hasOwn(tiers, name));
    if (!lacking[0]) continue;
    const message = `tier ${quote(name)} is not covered by ${list(lacking.map(({ file }) => file))}`;
    const fix = suggest(name, Object.keys(lacking[0].tiers), 'Give it a floor under "tiers" there');
    yield { source, path, message, fix };
  }
  for (const use of find(files, ['policy', 'approvers|freezes.*.tiers.*'])) {
    const tiers = valueUnder(use.source.value, ['tiers']);
    if (!isObject(tiers) || Object.hasOwn(tiers, use.name)) continue;
    const fix = suggest(use.name, Object.keys(tiers), 'Give it a floor under "tiers"');
    yield unknown('tier', use, fix);
  }
}

/**
 * Any workload is a service, so most names need not be declared. One under `approvers` must be,
 * since a slip there would lift a restriction and nothing would show it.
 */
function* checkServices(files: ConfigFiles): Generator<Located> {
  const declared = find(files, ['component', 'metadata.name']).map(({ name }) => name);
  const isKnown = (name: string): boolean =>
    declared.some((known) => `${name}.`.startsWith(`${known}.`)) || files.mayHide('catalog', name);
  const declare = 'Declare it as a Component in catalogs/';
  for (const use of find(files, ['policy', 'approvers.*.services.*']))
    if (!isKnown(use.name)) yield unknown('service', use, suggest(use.name, declared, declare));
  for (const { source, path, name } of find(files, ...SERVICES_USED)) {
    const meant = declared.find((known) => known.toLowerCase() === name.toLowerCase());
    const isAll = name === 'all' && path[0] === 'live';
    if (isKnown(name) || (meant === undefined && !isAll)) continue;
    const fix = meant ? suggest(name, [meant]) : 'Write "all" with no list around it.';
    yield unknown('service', { source, path, name }, fix);
  }
}

function* checkAutoMerge(files: ConfigFiles): Generator<Located> {
  const blasts = new Map(
    find(files, ['catalog', 'actions.*.name']).map(({ source, path, name }) => [
      name,
      valueUnder(source.value, path.with(-1, 'blast')),
    ]),
  );
  for (const { source, path, name } of find(files, ['policy', 'autoMerge.*.action'])) {
    const blast = Action.shape.blast.safeParse(blasts.get(name)).data;
    if (blast === undefined || blast === 'low') continue;
    const message = `${quote(name)} is ${blast}-blast, and only a low-blast action may merge by itself`;
    yield { source, path, message, fix: 'Remove it from "autoMerge".' };
  }
}

/** A source that two environments shared would let a fix for staging change production. */
function* checkManifests(files: ConfigFiles): Generator<Located> {
  const environments = find(files, ['settings', 'environments~']).map(({ name }) => name);
  const known = new Map<string, Mention>();
  for (const mention of find(files, ['catalog', 'manifests.*.service'])) {
    const { source, path, name } = mention;
    const environment = valueUnder(source.value, path.with(-1, 'environment'));
    const key = JSON.stringify([name, environment ?? environments[0]]);
    const first = known.get(key);
    if (environment === undefined && environments.length > 1) {
      const message = `the manifests of ${quote(name)} do not say which environment they are for`;
      yield { source, path, message, fix: `Add "environment": one of ${list(environments)}.` };
    } else if (first) {
      const message = `the manifests of ${quote(name)} are already given at ${placeOf(first)}`;
      yield { source, path, message, fix: 'Remove one of them.' };
    } else {
      known.set(key, mention);
    }
  }
}

function qualifiedName({ source, name }: Mention): string {
  const namespace = valueUnder(source.value, ['metadata', 'namespace']);
  return `${typeof namespace === 'string' ? namespace : 'default'}/${name}`.toLowerCase();
}

function overlap(a: DeclaredService['workload'], b: typeof a): boolean {
  return (['kind', 'namespace'] as const).every((key) => !a[key] || !b[key] || a[key] === b[key]);
}

/** No two services may share a workload or, within a Backstage namespace, a name in any case. */
export function* checkClashes(documents: ConfigDocument[]): Generator<Located> {
  const declared = find({ documents }, ['component', 'metadata.name']);
  const services = yield* declaredOnce('service', declared, qualifiedName);
  const owners = new Map<string, (Mention & Pick<DeclaredService, 'workload'>)[]>();
  for (const service of services.values()) {
    const { source } = service;
    const metadata = WorkloadMetadata.safeParse(valueUnder(source.value, ['metadata'])).data;
    if (!metadata) continue;
    const workload = declaredWorkloadOf(metadata);
    const rivals = owners.get(workload.name) ?? [];
    const rival = rivals.find((other) => overlap(other.workload, workload));
    rivals.push({ ...service, workload });
    owners.set(workload.name, rivals);
    if (!rival) continue;
    const keys = metadata.annotations?.[WORKLOAD] ? ['annotations', WORKLOAD] : ['name'];
    const message = `workload ${quote(workload.name)} already belongs to service ${quote(rival.name)} at ${placeOf(rival)}`;
    const fix = `Tell them apart with the "${WORKLOAD}" or "${NAMESPACE}" annotation.`;
    yield { source, path: ['metadata', ...keys], message, fix };
  }
}
