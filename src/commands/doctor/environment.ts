import type { Owner, WorkloadRef } from '../../core/api/v1/refs.ts';
import { messageOf } from '../../core/base/errors.ts';
import { count, someOf } from '../../core/base/text.ts';
import type { Config, ServiceMention } from '../../core/config/config.ts';
import type { ManifestSource } from '../../core/config/manifests.ts';
import { describePermission, permissionsNeeded, placesOf } from '../../core/config/permissions.ts';
import {
  actionsFor,
  declarationOf,
  hasOwnRules,
  howToName,
  isNamedBy,
  isWatched,
  modeOf,
  serviceOf,
  servicesSelecting,
} from '../../core/config/services.ts';
import type { Environment } from '../../core/config/settings.ts';
import { unknownServices } from '../../core/config/unknown-services.ts';
import { flawOfSource } from '../../core/edit/manifests/plan.ts';
import { manifestsOf } from '../../core/edit/manifests/source.ts';
import {
  describeClusterSwitch,
  howToLift,
  type ClusterSwitch,
} from '../../core/govern/kill-switch.ts';
import { EVERY_NAMESPACE, type ClusterReader } from '../../core/kinds/cluster-reader.ts';
import { autoscalerOf } from '../../core/kinds/definitions/autoscaler.ts';
import { listWorkloads, rolloutsIn } from '../../core/kinds/family.ts';
import { describeRef } from '../../core/kinds/objects.ts';
import { ownerOf, readsGit } from '../../core/kinds/ownership.ts';
import type { ClusterAccess } from '../../core/kinds/permissions.ts';
import { verbOf } from '../../core/verbs/verbs.ts';
import type { ManifestReader } from '../../ports/manifest-reader.ts';
import type { Finding } from '../../present/findings.ts';
import { readSource } from '../../store/manifests.ts';
import { checkJournal } from './journal.ts';
import { link } from './link.ts';

const CLUSTER = link('cluster');

export function checkCluster(
  connect: () => ClusterAccess,
  config: Config,
  environment: string,
): Promise<Finding[]> {
  const settings: Partial<Environment> = config.settings.environments[environment] ?? {};
  const { read, write } = permissionsNeeded(config, environment);
  const permissions = [...read, ...write];
  const reach = `See that kubectl reaches the cluster from here, with the context that pullcord.yaml gives ${environment}.`;

  return CLUSTER.guard(reach, async () => {
    const access = connect();
    const { context, allows } = access;
    const faults: Finding[] = [];
    for (const namespace of new Set(permissions.flatMap((each) => placesOf(each, settings)))) {
      const needed = permissions.filter((each) => placesOf(each, settings).includes(namespace));
      const answers = await Promise.all(needed.map((each) => allows(each, namespace)));
      const denied = needed.filter((_each, index) => !answers[index]).map(describePermission);
      if (denied.length === 0) continue;
      faults.push(
        CLUSTER.fail(
          `${environment}: in ${namespace ?? 'all namespaces'}, the context ${context} may not ${denied.join(', ')}.`,
          namespace === undefined
            ? 'Grant that with a ClusterRole, or list the namespaces to watch in pullcord.yaml.'
            : `Grant that with a Role and a RoleBinding in ${namespace}.`,
        ),
      );
    }
    const findings = CLUSTER.judge(
      faults,
      `${environment}: the context ${context} has all ${permissions.length} rights in ${settings.namespaces?.join(', ') ?? 'all namespaces'}.`,
    );
    return [...findings, ...(await checkJournal(access, config, environment))];
  });
}

export function judgeSwitch(found: ClusterSwitch): Finding {
  const { environment, namespace, state } = found;
  const what = describeClusterSwitch(found);
  if (what === undefined)
    return CLUSTER.ok(`${environment}: the kill switch in ${namespace} is off.`);
  const message = `${environment}: ${what}, so nothing is written or undone.`;
  return state === 'engaged'
    ? CLUSTER.warn(message, `When that is no longer wanted, run: ${howToLift(found)}`)
    : CLUSTER.fail(message, `See that the cluster answers, and lets Pullcord read it.`);
}

const MANIFESTS = link('manifests');

/** Reads each source as a proposal would. `advice` is what else to check on this forge when one cannot be read. */
export async function checkManifests(
  manifests: ManifestReader,
  config: Config,
  only: string | undefined,
  advice?: string,
): Promise<Finding[]> {
  async function checkSource(source: ManifestSource): Promise<Finding> {
    const { service, repository = 'this repository', path } = source;
    const workload = declarationOf(config, service)?.workload.name ?? service;
    try {
      const flaw = flawOfSource(await readSource(manifests, source), source, workload);
      if (flaw === undefined)
        return MANIFESTS.ok(`${service}: found at ${path || 'the root'} in ${repository}.`);
      const fix = 'Correct its entry under "manifests" in the catalog.';
      return MANIFESTS.fail(`${service}: in ${repository}, ${flaw}.`, fix);
    } catch (error) {
      const fix = `See that ${repository} and its branch exist${advice === undefined ? '' : ` and, ${advice}`}.`;
      return MANIFESTS.fail(`${service}: ${messageOf(error)}`, fix);
    }
  }

  const findings: Finding[] = [];
  for (const source of config.manifests)
    if (only === undefined || (source.environment ?? only) === only)
      findings.push(await checkSource(source));
  return findings;
}

const WORKLOADS = link('workloads');
export const UNREADABLE = 'See that the cluster answers, and lets Pullcord list its workloads.';
const MAX_NAMED = 10;

/** The workloads of each environment that has been listed. */
export type Seen = Map<string, WorkloadRef[]>;

interface Running {
  ref: WorkloadRef;
  /** Who would put back a change to the workload, and one to its autoscaler. */
  owner?: Owner;
  scaler?: Owner;
  selectedBy: string[];
}

async function runningIn(
  cluster: ClusterReader,
  config: Config,
  namespace: string,
): Promise<Running[]> {
  const autoscalers = await cluster.list('HorizontalPodAutoscaler', namespace);
  const rollouts = await rolloutsIn(cluster, namespace);
  return (await listWorkloads((kind) => cluster.list(kind, namespace))).map((workload) => {
    const { ref, metadata } = workload;
    const scaler = autoscalerOf(ref, autoscalers)?.metadata;
    return {
      ref,
      owner: ownerOf(ref, metadata, rollouts),
      scaler: scaler && ownerOf({ ...scaler, kind: 'HorizontalPodAutoscaler' }, scaler),
      selectedBy: servicesSelecting(config, ref, workload).map(({ name }) => name),
    };
  });
}

const NO_MANIFESTS = {
  what: 'Fixes will be declined, since the catalog does not say where the manifests are',
  fix: 'Run pullcord discover, or add each under "manifests" in the catalog.',
};

const REMEDIES = {
  wanted: { ...NO_MANIFESTS, status: 'fail' },
  unasked: { ...NO_MANIFESTS, status: 'warn' },
  operator: {
    what: 'Fixes will be declined, since a controller would put them back',
    fix: 'Expect a diagnosis, with the change for a person to make in what that controller reads.',
    status: 'warn',
  },
} as const;

function judgeOwners(running: Running[], config: Config, environment: string): Finding[] {
  const policy = config.policies.get(environment);
  const held = running.flatMap(({ ref, owner, scaler }) => {
    const service = serviceOf(config, ref);
    const verbs = actionsFor(config, environment, service.name).flatMap(({ steps }) =>
      steps.map(verbOf),
    );
    const blocks = (each?: Owner): each is Owner =>
      !!each && !(readsGit(each) && manifestsOf(config, environment, service.name));
    const edits = verbs.some(({ whenOwned }) => whenOwned !== 'ignore');
    const scales = verbs.some(({ editsAutoscaler }) => editsAutoscaler);
    const by = [edits ? owner : undefined, scales ? scaler : undefined].find(blocks);
    if (!by) return [];
    // A cluster's add-ons are services too, and nobody has asked for those to be fixed.
    const wanted =
      declarationOf(config, service.name) !== undefined ||
      config.settings.environments[environment]?.namespaces !== undefined ||
      (policy !== undefined && modeOf(policy, environment, service.name) === 'live');
    const remedy = !readsGit(by) ? 'operator' : wanted ? 'wanted' : 'unasked';
    const text = `${service.name} in ${ref.namespace} (${by === owner ? '' : 'scaling only: '}${by.name})`;
    return [{ remedy, text }];
  });
  return Object.entries(REMEDIES).flatMap(([name, { what, fix, status }]) => {
    const texts = held.filter(({ remedy }) => remedy === name).map(({ text }) => text);
    if (texts.length === 0) return [];
    return WORKLOADS[status](`${environment}: ${what}: ${someOf(texts, MAX_NAMED)}.`, fix);
  });
}

/** A Component that names no running workload lends its tier, owner and approvers to none. */
function judgeNames(running: Running[], config: Config, environment: string): Finding[] {
  return config.services.flatMap((service) => {
    const { name, workload } = service;
    if (running.some(({ ref }) => isNamedBy(service, ref))) return [];
    const own = hasOwnRules(config, environment, name);
    const ref = running.find(({ selectedBy }) => selectedBy.includes(name))?.ref;
    if (ref) {
      const message = `${environment}: only Backstage's labels tie ${describeRef(ref)} to ${name}, so ${own ? 'its fixes will be declined' : 'it is taken for another service'}.`;
      const fix = `${howToName(name, ref)}.`;
      return own ? WORKLOADS.fail(message, fix) : WORKLOADS.warn(message, fix);
    }
    if (!own || (workload.namespace && !isWatched(config, environment, workload.namespace)))
      return [];
    return WORKLOADS.warn(
      `${environment}: no workload is named ${workload.name}, so the tier and approvers of ${name} guard nothing.`,
      'If it runs here, name its workload with the annotation "pullcord/workload".',
    );
  });
}

/** A near miss is all but surely a slip. Any other name may be of a service that is yet to come. */
export function judgeServices(undeclared: ServiceMention[], config: Config, seen: Seen): Finding[] {
  return unknownServices(undeclared, config, seen)
    .filter(({ environments }) => environments.some((name) => seen.has(name)))
    .map(({ file, line, message, fix, meant, isCertain }) =>
      WORKLOADS[meant && isCertain ? 'fail' : 'warn'](`${file}:${line}: ${message}.`, fix),
    );
}

/** Finds now what would otherwise be found in an incident, when a fix is declined. It adds what runs to `seen`. */
export function checkWorkloads(
  connect: () => ClusterReader,
  config: Config,
  environment: string,
  seen: Seen = new Map(),
): Promise<Finding[]> {
  const { namespaces = [EVERY_NAMESPACE] } = config.settings.environments[environment] ?? {};
  return WORKLOADS.guard(UNREADABLE, async () => {
    const cluster = connect();
    const running: Running[] = [];
    for (const namespace of namespaces)
      running.push(...(await runningIn(cluster, config, namespace)));
    seen.set(
      environment,
      running.map(({ ref }) => ref),
    );
    return WORKLOADS.judge(
      [...judgeOwners(running, config, environment), ...judgeNames(running, config, environment)],
      `${environment}: of ${count(running.length, 'workload')}, none has an owner that would put a fix back.`,
    );
  });
}
