import type { NotedChange } from '../core/api/v1/change.ts';
import { unique } from '../core/base/lists.ts';
import type { Tools } from '../core/evidence/observe.ts';
import { servicesOf } from '../core/incident/cascade.ts';
import { changesIn } from '../core/incident/changes.ts';
import type { Incident } from '../core/incident/fold.ts';
import { beganAt } from '../core/incident/status.ts';
import type { JournalReader } from '../core/journal/reader.ts';

/** Limit: A fix by hand is looked for on this many of an incident's services, the blamed ones first. */
const MAX_SERVICES = 10;

/**
 * The changes that reach an incident's services, if anyone else has made one since it began.
 * `undefined` is not "none": the journal cannot tell.
 */
export async function changesAround(
  journal: JournalReader | undefined,
  tools: Tools,
  incident: Incident,
): Promise<NotedChange[] | undefined> {
  const blamed = incident.attempts.flatMap(({ diagnosis }) => diagnosis?.hypotheses[0] ?? []);
  const services = servicesOf([...blamed.reverse(), incident.opening, ...incident.signals]);
  const workloads = services.slice(0, MAX_SERVICES).map(({ workload }) => workload);
  if (!journal || workloads.length === 0) return undefined;

  const began = beganAt(incident);
  const namespaces = unique(workloads.map(({ namespace }) => namespace));
  // The tool unpacks a whole namespace, which each incident of a storm must not do for nothing.
  const entries = await Promise.all(namespaces.map((each) => journal.entries(each, began)));
  if (entries.flat().some(({ own, at }) => !own && at > began)) {
    const seen = await Promise.all(workloads.map((workload) => tools.call('changes', workload)));
    return seen.some(({ result }) => result.status === 'failed') ? undefined : changesIn(seen);
  }
  const coverages = await Promise.all(namespaces.map((each) => journal.coverage(each)));
  const sawAll = coverages.every(
    ({ since = Infinity, blind }) =>
      since <= began && !blind.some(({ kind }) => workloads.some((each) => each.kind === kind)),
  );
  return sawAll ? [] : undefined;
}
