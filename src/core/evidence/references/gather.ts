import type { WorkloadRef } from '../../api/v1/refs.ts';
import { groupBy, unique } from '../../base/lists.ts';
import { itemsAt, textAt, textsAt } from '../../base/select.ts';
import { DAY, MINUTE, toTime, type Time } from '../../base/time.ts';
import { addressesIn, readingsOf } from '../../kinds/addresses.ts';
import { lacksPod } from '../../kinds/admission.ts';
import { callsOf, settingsIn } from '../../kinds/calls.ts';
import { refusalOf } from '../../kinds/define-workload.ts';
import { couldOwn } from '../../kinds/generated-names.ts';
import { findKind, kindsWhere, WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import { referencesOf, type ObjectIndex } from '../../kinds/object-index.ts';
import type { Workload } from '../../kinds/objects.ts';
import type { Declared } from '../../kinds/reference.ts';
import { Ties } from '../../kinds/ties.ts';
import { journalHistory } from '../changes/history.ts';
import type { ReadContext } from '../definition.ts';
import type { Surroundings } from './surroundings.ts';

/** What runs pods or points at something. Of a namespace, the labels show nothing broken. */
export const POINTING_KINDS = kindsWhere(
  (each) => ('references' in each || (each.pods && each.discovery)) && each.kind !== 'Namespace',
);

/** Limit: The `references` tool reads this many of a workload's ConfigMaps. */
const MAX_CONFIG_MAPS = 40;
/** Limit: The `references` tool looks into this many other namespaces that a workload calls. */
const MAX_NAMESPACES = 8;
/** Limit: The `references` tool considers this many earlier states of each object. */
const MAX_STATES = 5;

/** Limit: What a Service or a route used to point at counts for this long. */
const REMEMBERED = DAY;

/** The states in which the journal last saw things point elsewhere. */
export async function earlierStates(
  { namespace }: WorkloadRef,
  { journal, since }: ReadContext,
): Promise<Declared[]> {
  if (!journal) return [];
  const entries = (await journal.entries(namespace, since - REMEMBERED)).filter(({ target }) =>
    POINTING_KINDS.some((kind) => kind === target.kind),
  );
  if (entries.length === 0) return [];
  const { transitions } = journalHistory(entries, await journal.objects(namespace));
  return [...groupBy(transitions, ({ key }) => key).values()].flatMap((some) =>
    some.slice(0, MAX_STATES).flatMap(({ before }) => before ?? []),
  );
}

/** Only the journal can know which Secrets there are. */
async function knownSecrets(namespace: string, { journal }: ReadContext): Promise<Declared[]> {
  const { since, blind = [] } = (await journal?.coverage(namespace)) ?? {};
  if (!journal || since === undefined || blind.some(({ kind }) => kind === 'Secret'))
    throw new Error('The journal does not see Secrets.');
  return (await journal.objects(namespace)).filter(({ kind }) => kind === 'Secret');
}

/** Reads what the workload needs, and what those that bear on it do. */
export async function readNeeds(
  workload: Declared,
  ref: WorkloadRef,
  around: Surroundings,
  context: ReadContext,
): Promise<void> {
  const tied = Ties.around([ref], around.objects).bearersOf(ref);
  const bearers = tied.flatMap((each) => around.index.get(each) ?? []);
  const needs = [workload, ...bearers].flatMap(referencesOf).filter(({ role }) => role === 'needs');
  const maps = unique(
    needs.flatMap(({ to }) => (to.kind === 'ConfigMap' && 'name' in to ? to.name : [])),
  );
  if (maps.length > MAX_CONFIG_MAPS) context.cut();
  const kinds = needs.flatMap(({ to, optional }) =>
    optional || !findKind(to.kind) ? [] : to.kind,
  );
  await Promise.all([
    ...maps
      .slice(0, MAX_CONFIG_MAPS)
      .map((name) => around.get({ kind: 'ConfigMap', namespace: ref.namespace, name })),
    ...unique(kinds)
      // There can be thousands of nodes, so they are left until a pod is missed.
      .filter((kind) => kind !== 'ConfigMap' && kind !== 'Node')
      .map((kind) =>
        kind === 'Secret'
          ? around.add(kind, () => knownSecrets(ref.namespace, context))
          : around.list(kind),
      ),
  ]);
}

/** Reads the Services that its addresses may name in other namespaces, and what is behind those that they do. */
export async function readCallees(
  workload: Declared,
  around: Surroundings,
  { config, cut }: ReadContext,
): Promise<void> {
  const own = workload.metadata.namespace;
  const isOther = (namespace: string): boolean =>
    namespace !== own && (config.namespaces?.includes(namespace) ?? true);
  const likely = settingsIn(workload, around.index)
    .flatMap(({ name, value }) => addressesIn(name, value))
    .filter(({ named, form }) => named || form !== 'bare')
    .flatMap(({ host }) =>
      readingsOf(host, own, (name) => config.namespaces?.includes(name) ?? false),
    )
    .flatMap(({ namespace }) =>
      namespace && /^[a-z][a-z\d-]*$/.test(namespace) && isOther(namespace) ? namespace : [],
    );
  if (likely.length === 0) return;
  if (unique(likely).length > MAX_NAMESPACES) cut();
  await Promise.all(
    unique(likely)
      .slice(0, MAX_NAMESPACES)
      .map((each) => around.list('Service', each)),
  );
  const called = callsOf(workload, around.index).flatMap(({ service }) =>
    service && around.isWhole('Service', service) ? service.namespace : [],
  );
  await Promise.all(
    unique(called).flatMap((each) => WORKLOAD_KINDS.map((kind) => around.list(kind, each))),
  );
}

/** A controller that is refused a pod tries again, and says so again, within this time. */
const RETRIED_WITHIN = 20 * MINUTE;

/** What is being said about why the workload's pods do not start. Events outlive what they tell of. */
export function complaintsAbout(
  workload: Declared,
  ref: WorkloadRef,
  index: ObjectIndex,
  now: Time,
): string[] {
  const waiting = index
    .ofKind('Pod')
    .filter((pod) => couldOwn(ref, pod.metadata.name))
    .filter(
      (pod) =>
        textAt(pod, 'status.phase') === 'Pending' ||
        textAt(pod, 'status.containerStatuses.*.state.waiting.reason'),
    );
  const isCurrent = (event: Declared): boolean => {
    const [kind, name] = textsAt(event, 'involvedObject.kind|name');
    if (toTime(textAt(event, 'lastTimestamp|eventTime') ?? '') < now - RETRIED_WITHIN) return false;
    if (kind !== 'Pod') return kind === ref.kind && name === ref.name && lacksPod(workload);
    const pod = waiting.find(({ metadata }) => metadata.name === name);
    const reasons = textsAt(
      pod,
      'status.containerStatuses|initContainerStatuses.*.state.waiting.reason',
    );
    // A pull secret that is missing is reported of pods that do not need it too.
    const stage =
      textAt(event, 'reason') === 'FailedMount'
        ? /^(?:ContainerCreating|PodInitializing)$/
        : /ImagePull/;
    return (
      /^Failed(?:Mount|ToRetrieve)/.test(textAt(event, 'reason') ?? '') &&
      reasons.some((reason) => stage.test(reason))
    );
  };
  return [
    refusalOf(workload as Declared & Workload),
    ...itemsAt(waiting, '*.status.conditions.*'),
    ...itemsAt(waiting, '*.status.containerStatuses|initContainerStatuses.*.state.waiting'),
    ...index.ofKind('Event').filter(isCurrent),
  ].flatMap((each) => textAt(each, 'message') ?? []);
}
