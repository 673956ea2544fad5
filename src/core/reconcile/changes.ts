import type { NotedChange } from '../api/v1/change.ts';
import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { Execution } from '../api/v1/execution.ts';
import { SECOND } from '../base/time.ts';
import { effectsOf, wholeChange } from '../edit/edit.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { findData } from '../evidence/results.ts';
import { changesIn, consequential } from '../incident/changes.ts';
import { sameRef } from '../kinds/objects.ts';
import type { OtherChange } from '../predict/reach.ts';
import { CLOCKS } from '../predict/symptoms.ts';
import { timelineOf, type SeenChange } from '../reason/changes/timeline.ts';

/** What one sync applies, it applies within this long. */
const ONE_SYNC = 30 * SECOND;

/**
 * The entries in which a fix's commits and deletions reached the cluster. They do not name Pullcord,
 * but each is the first for its target since the claim.
 */
function arrivalsOf({ at, steps }: Execution, entries: NotedChange[]): NotedChange[] {
  const since = entries.filter((entry) => entry.at >= at - CLOCKS);
  return steps
    .filter((step) => 'files' in step || wholeChange(step) === 'delete')
    .flatMap(effectsOf)
    .flatMap(({ target }) => since.find((entry) => sameRef(entry.target, target)) ?? []);
}

/** What the journal shows of others' changes, apart from those that the fix's diagnosis has weighed. */
export function changesByOthers(
  views: ServiceView[],
  execution: Execution,
  diagnosis?: Diagnosis,
): OtherChange[] {
  const { workload } = execution.proposal.service;
  const weighed = findData(diagnosis?.observations ?? [], 'changes', workload)?.changes ?? [];
  const arrivals = arrivalsOf(execution, changesIn(views.flatMap((view) => view.observations)));
  const isKnown = ({ item, entry, at }: SeenChange): boolean =>
    weighed.some(({ id }) => id === item) ||
    arrivals.some((own) => own.by === entry?.by && Math.abs(own.at - at) <= ONE_SYNC);
  return views.flatMap((view) => {
    const counted = new Set(consequential(changesIn(view.observations)).map(({ id }) => id));
    return timelineOf(view)
      .changes.filter((change) => !isKnown(change) && (!change.entry || counted.has(change.item)))
      .map(({ from, at, what }) => ({ service: view.service, from, at, what }));
  });
}
