import type { Config, ServiceMention } from '../../core/config/config.ts';
import type { Environment } from '../../core/config/settings.ts';
import type { ClusterReader } from '../../core/kinds/cluster-reader.ts';
import type { ClusterAccess } from '../../core/kinds/permissions.ts';
import type { DoctorAccess, Read } from '../../ports/forge-definition.ts';
import type { ManifestReader } from '../../ports/manifest-reader.ts';
import type { Telemetry } from '../../ports/telemetry.ts';
import type { Finding } from '../../present/findings.ts';
import { readClusterSwitch } from '../../runtime/kill-switch.ts';
import { readPrompt } from '../../store/documents.ts';
import { chooseEnvironment } from '../shared/environment.ts';
import { checkConfig, type WorkingFolder } from './config.ts';
import {
  checkCluster,
  checkManifests,
  checkWorkloads,
  judgeServices,
  judgeSwitch,
  UNREADABLE,
  type Seen,
} from './environment.ts';
import { anyFailed, link } from './link.ts';
import { checkQueries } from './queries.ts';
import { checkReasoner, type ReasonerPorts } from './reasoner.ts';

const NOTIFICATIONS = link('notifications');

interface DoctorPorts extends Omit<ReasonerPorts, 'read'> {
  folder: WorkingFolder;
  forge: DoctorAccess;
  manifests: ManifestReader;
  permissions(cluster: { context?: string }): ClusterAccess;
  cluster(cluster: { context?: string }): ClusterReader;
  telemetry(name: string, settings: Environment): Telemetry;
  addressVariable(route: string): string;
  setting(variable: string): string | undefined;
}

function checkRoutes({ settings }: Config, ports: DoctorPorts): Finding[] {
  const { routes } = settings.notifications;
  return NOTIFICATIONS.judge(
    routes.map(({ name }) => {
      const variable = ports.addressVariable(name);
      const address = ports.setting(variable) ?? '';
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

async function checkEnvironment(
  ports: DoctorPorts,
  config: Config,
  [name, settings]: [string, Environment],
  seen: Seen,
): Promise<Finding[]> {
  const { context } = settings;
  const queries = checkQueries(ports.telemetry(name, settings), config, name, ports.clock.now());
  const access = await checkCluster(() => ports.permissions({ context }), config, name);
  const connect = (): ClusterReader => ports.cluster({ context });
  const [workloads, found] = await Promise.all([
    checkWorkloads(connect, config, name, seen),
    readClusterSwitch(connect, name, settings),
  ]);
  // A cluster that cannot be read is one fault, and is named once.
  const repeats = (finding: Finding): boolean =>
    anyFailed(access) && 'fix' in finding && finding.fix === UNREADABLE;
  const killSwitch = anyFailed(access) && found.state === 'unreadable' ? [] : [judgeSwitch(found)];
  return [
    ...access,
    ...killSwitch,
    ...workloads.filter((finding) => !repeats(finding)),
    ...(await queries),
  ];
}

/** A rule that several environments share may name a service that only one of them runs. */
async function checkEnvironments(
  ports: DoctorPorts,
  config: Config,
  undeclared: ServiceMention[],
  only: string | undefined,
): Promise<Finding[]> {
  const seen: Seen = new Map();
  const findings = await Promise.all(
    Object.entries(config.settings.environments)
      .filter(([name]) => name === (only ?? name))
      .map((each) => checkEnvironment(ports, config, each, seen)),
  );
  return [...findings.flat(), ...judgeServices(undeclared, config, seen)];
}

/** Checks every link, in one environment or in all of them. It changes nothing, here or there. */
export async function checkLinks(only: string | undefined, ports: DoctorPorts): Promise<Finding[]> {
  const { forge, models, mcp, clock } = ports;
  const { findings, config, doubts, snapshot } = await checkConfig(forge, ports.folder);
  if (config && only !== undefined) chooseEnvironment({ ok: true, config }, only);
  const prompt: Read = async (path) => snapshot && readPrompt(snapshot, path);
  const rest = config
    ? [
        checkEnvironments(ports, config, doubts?.undeclared ?? [], only),
        checkManifests(ports.manifests, config, only, forge.advice.manifests),
        checkRoutes(config, ports),
        checkReasoner(config, { models, mcp, clock, read: prompt }),
      ]
    : ['cluster', 'queries', 'notifications', 'reasoner'].map((name) => [
        link(name).skip('This needs a valid config.'),
      ]);
  findings.push(...(await forge.check({ config, read: snapshot?.read.bind(snapshot) })));
  for (const each of rest) findings.push(...(await each));
  return findings;
}
