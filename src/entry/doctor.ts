import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { openBareRepository } from '../adapters/git/bare.ts';
import { gitIn } from '../adapters/git/command.ts';
import type { Address } from '../adapters/github/address.ts';
import { githubApp } from '../adapters/github/app.ts';
import type { Client } from '../adapters/github/client.ts';
import { connectGitHub } from '../adapters/github/connect.ts';
import { manifestsOnDisk, manifestsOnGitHub } from '../adapters/github/manifests.ts';
import { connectAccess } from '../adapters/kubernetes/access.ts';
import { connectCluster } from '../adapters/kubernetes/cluster.ts';
import { addressVariable } from '../adapters/notify/http.ts';
import { systemClock as clock } from '../adapters/system/clock.ts';
import { scratchIn } from '../adapters/system/state-folder.ts';
import { setting } from '../adapters/system/variables.ts';
import { gitdirAt } from '../adapters/system/working-folder.ts';
import { checkCluster } from '../commands/doctor/cluster.ts';
import { checkDocuments, CONFIG, judgeConfig, type Read } from '../commands/doctor/config.ts';
import { anyFailed, link } from '../commands/doctor/link.ts';
import { checkManifests } from '../commands/doctor/manifests.ts';
import { checkQueries } from '../commands/doctor/queries.ts';
import { checkReasoner } from '../commands/doctor/reasoner.ts';
import { checkWorkloads, UNREADABLE } from '../commands/doctor/workloads.ts';
import { sameText } from '../commands/init.ts';
import { chooseEnvironment } from '../commands/shared/environment.ts';
import { validate } from '../commands/validate.ts';
import { messageOf, UserError } from '../core/base/errors.ts';
import type { Config } from '../core/config/config.ts';
import { isConfigPath } from '../core/config/files.ts';
import type { ManifestReader } from '../ports/manifest-reader.ts';
import type { Finding } from '../present/findings.ts';
import { readPrompt } from '../store/documents.ts';
import { Snapshot } from '../store/snapshot.ts';
import { anyClient, checkGitHub } from './doctor-github.ts';
import { connectEnvironment } from './environment.ts';
import { mcpFrom, modelsFrom } from './models.ts';
import { readOnlyManifests } from './read-only.ts';
import { appCredentials, type Workspace } from './workspace.ts';

const NOTIFICATIONS = link('notifications');

interface Rules {
  findings: Finding[];
  config?: Config;
  /** Absent when the default branch could not be read. */
  read?: Read;
  prompt?: Read;
}

async function openDefaultBranch(workspace: Workspace, scratch: string): Promise<Snapshot> {
  const { forge } = workspace;
  const repository =
    forge.kind === 'local'
      ? await openBareRepository(forge.gitdir)
      : (await connectGitHub(await anyClient(workspace, forge.address), scratch)).repository;
  const head = await repository.fetch(repository.main);
  if (head === undefined) throw new UserError(`The repository has no ${repository.main} yet.`);
  return new Snapshot(repository, head);
}

/** What was changed here and differs from the default branch. A clone that is only behind has nothing. */
async function checkUnpushed(dir: string, read: Read): Promise<Finding[]> {
  if ((await gitdirAt(dir)) === undefined) return [];
  const git = gitIn(dir, { GIT_OPTIONAL_LOCKS: '0' });
  const edited = await git('status', '--porcelain', '-z', '--no-renames', '--untracked-files=all');
  const committed = await git(
    ...['log', '--format=', '--name-only', '-z', '--no-renames', '--ignore-missing'],
    ...['HEAD', '--not', '--remotes=origin'],
  );
  const paths = new Set([
    ...edited.split('\0').map((entry) => entry.slice(3)),
    ...committed.split('\0'),
  ]);
  const unpushed: string[] = [];
  for (const path of [...paths].filter(isConfigPath).sort()) {
    const here = await readFile(join(dir, path), 'utf8').catch(() => undefined);
    if (!sameText(here, await read(path))) unpushed.push(path);
  }
  if (unpushed.length === 0) return [];
  return [
    CONFIG.warn(
      `Changes here to ${unpushed.join(', ')} are not in force: Pullcord reads only the default branch.`,
      'Commit them, and push or merge them.',
    ),
  ];
}

async function readRules(workspace: Workspace, scratch: string): Promise<Rules> {
  try {
    const snapshot = await openDefaultBranch(workspace, scratch);
    const rules = await snapshot.rules();
    const read: Read = (path) => snapshot.read(path);
    const unpushed = await CONFIG.guard('See that git status works in this folder.', () =>
      checkUnpushed(workspace.dir, read),
    );
    const documents = await CONFIG.guard('Keep fewer there.', () => checkDocuments(snapshot));
    const findings = [...judgeConfig(rules, 'on the default branch'), ...documents, ...unpushed];
    return {
      read,
      prompt: (path) => readPrompt(snapshot, path),
      ...(rules.ok ? { findings, config: rules.config } : await fallBack(workspace.dir, findings)),
    };
  } catch (error) {
    const fix =
      workspace.forge.kind === 'local'
        ? 'Check where origin points, and push the config to it.'
        : 'Push the config to the default branch, and see that the App can read it.';
    return fallBack(workspace.dir, [CONFIG.fail(messageOf(error), fix)]);
  }
}

/** The working folder's config stands in for the default branch's, so that a fault there hides no other. */
async function fallBack(dir: string, faults: Finding[]): Promise<Rules> {
  const rules = await validate(dir).catch(() => undefined);
  if (!rules?.ok) return { findings: faults };
  const note = CONFIG.ok("Valid in this folder, so the checks below go by this folder's.");
  return { findings: [...faults, note], config: rules.config };
}

function checkRoutes({ settings }: Config): Finding[] {
  const { routes } = settings.notifications;
  return NOTIFICATIONS.judge(
    routes.map(({ name }) => {
      const variable = addressVariable(name);
      const address = setting(variable) ?? '';
      if (URL.canParse(address) && !new URL(address).password) return undefined;
      return NOTIFICATIONS.fail(
        `The route ${name} has no ${address && 'usable '}address.`,
        `Set ${variable} to its URL, with no password in it, where pullcord run runs.`,
      );
    }),
    routes.length > 0
      ? `Each route has an address: ${routes.map(({ name }) => name).join(', ')}. Nothing was sent.`
      : 'There are no routes, so none are sent.',
  );
}

function checkEnvironments(config: Config, requested: string | undefined): Promise<Finding[]>[] {
  const only =
    requested === undefined ? undefined : chooseEnvironment({ ok: true, config }, requested);
  return Object.entries(config.settings.environments)
    .filter(([name]) => name === (only ?? name))
    .flatMap(([name, settings]) => [
      checkCluster(() => connectAccess({ context: settings.context }), config, name).then(
        async (access) => [
          ...access,
          ...(
            await checkWorkloads(() => connectCluster({ context: settings.context }), config, name)
          )
            // A cluster that cannot be read is one fault, and is named above.
            .filter(
              (finding) => !(anyFailed(access) && 'fix' in finding && finding.fix === UNREADABLE),
            ),
        ],
      ),
      checkQueries(
        connectEnvironment(name, () => Promise.resolve(settings)).telemetry,
        config,
        name,
        clock.now(),
      ),
    ]);
}

/** As the App and never as the person, since it is the App that has to get in. */
function manifestsOf(workspace: Workspace, scratch: string): ManifestReader {
  const { forge, dir } = workspace;
  if (forge.kind === 'local') return readOnlyManifests(manifestsOnDisk(forge.gitdir, dir));
  const connect = async (address: Address): Promise<Client> => {
    const credentials = await appCredentials(workspace);
    if (!credentials) throw new UserError('There is no GitHub App yet.');
    return githubApp(address, credentials).connect({ clock });
  };
  return readOnlyManifests(manifestsOnGitHub(forge.address, connect, scratch));
}

/** Checks every link, in one environment or in all of them. It changes nothing, here or there. */
export async function doctor(workspace: Workspace, environment?: string): Promise<Finding[]> {
  // Its own clone, since a clone has one writer and `pullcord run` may be using the other.
  const scratch = await scratchIn(workspace, 'doctor');
  try {
    const { forge } = workspace;
    const rules = await readRules(workspace, scratch);
    const { config, prompt: read = () => Promise.resolve(undefined) } = rules;
    const means = { models: modelsFrom(setting), mcp: mcpFrom(setting), read, clock };
    const rest = config
      ? [
          ...checkEnvironments(config, environment),
          checkManifests(manifestsOf(workspace, scratch), config, environment),
          checkRoutes(config),
          checkReasoner(config, means),
        ]
      : ['cluster', 'queries', 'notifications', 'reasoner'].map((name) => [
          link(name).skip('This needs a valid config.'),
        ]);
    const findings = [
      rules.findings,
      forge.kind === 'github' ? await checkGitHub(workspace, forge.address, rules) : [],
    ];
    for (const each of rest) findings.push(await each);
    return findings.flat();
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
