import type { Config } from '../../core/config/config.ts';
import type { Environment } from '../../core/config/settings.ts';
import type { Clock } from '../../ports/clock.ts';
import type { ClusterReader } from '../../core/kinds/cluster-reader.ts';
import type { DoctorAccess, Read } from '../../ports/forge-definition.ts';
import type { ManifestReader } from '../../ports/manifest-reader.ts';
import type { McpClient } from '../../ports/mcp.ts';
import type { Models } from '../../ports/model.ts';
import type { Telemetry } from '../../ports/telemetry.ts';
import type { Finding } from '../../present/findings.ts';
import { readPrompt } from '../../store/documents.ts';
import { chooseEnvironment } from '../shared/environment.ts';
import { checkCluster } from './cluster.ts';
import { checkConfig, type WorkingFolder } from './config.ts';
import { anyFailed, link } from './link.ts';
import { checkManifests } from './manifests.ts';
import { checkQueries } from './queries.ts';
import { checkReasoner } from './reasoner.ts';
import { checkWorkloads, UNREADABLE } from './workloads.ts';

const NOTIFICATIONS = link('notifications');

interface DoctorPorts {
  folder: WorkingFolder;
  forge: DoctorAccess;
  manifests: ManifestReader;
  connect(name: string, settings: Environment): EnvironmentPorts;
  routeAddress(route: string): { variable: string; address?: string };
  models: Models;
  mcp: McpClient;
  clock: Clock;
}

/** The cluster is connected to inside its checks, so that a bad kubeconfig is a finding. */
interface EnvironmentPorts {
  permissions: Parameters<typeof checkCluster>[0];
  cluster: () => ClusterReader;
  telemetry: Telemetry;
}

function checkRoutes({ settings }: Config, ports: DoctorPorts): Finding[] {
  const { routes } = settings.notifications;
  return NOTIFICATIONS.judge(
    routes.map(({ name }) => {
      const { variable, address = '' } = ports.routeAddress(name);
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

async function checkClusterAndWorkloads(
  ports: EnvironmentPorts,
  config: Config,
  name: string,
): Promise<Finding[]> {
  const access = await checkCluster(ports.permissions, config, name);
  const workloads = await checkWorkloads(ports.cluster, config, name);
  // A cluster that cannot be read is one fault, and is named once.
  const repeats = (finding: Finding): boolean =>
    anyFailed(access) && 'fix' in finding && finding.fix === UNREADABLE;
  return [...access, ...workloads.filter((finding) => !repeats(finding))];
}

function checkEnvironments(
  ports: DoctorPorts,
  config: Config,
  only?: string,
): Promise<Finding[]>[] {
  if (only !== undefined) chooseEnvironment({ ok: true, config }, only);
  return Object.entries(config.settings.environments)
    .filter(([name]) => name === (only ?? name))
    .flatMap(([name, settings]) => {
      const connected = ports.connect(name, settings);
      return [
        checkClusterAndWorkloads(connected, config, name),
        checkQueries(connected.telemetry, config, name, ports.clock.now()),
      ];
    });
}

/** Checks every link, in one environment or in all of them. It changes nothing, here or there. */
export async function checkLinks(ports: DoctorPorts, environment?: string): Promise<Finding[]> {
  const { forge, models, mcp, clock } = ports;
  const { findings, config, snapshot } = await checkConfig(forge, ports.folder);
  const prompt: Read = async (path) => snapshot && readPrompt(snapshot, path);
  const rest = config
    ? [
        ...checkEnvironments(ports, config, environment),
        checkManifests(ports.manifests, config, environment, forge.advice.manifests),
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
