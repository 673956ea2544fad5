import { Changes } from '../../api/v1/change.ts';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { DAY, type Time } from '../../base/time.ts';
import type { Coverage } from '../../journal/reader.ts';
import { describeRef } from '../../kinds/objects.ts';
import { Ties } from '../../kinds/ties.ts';
import { sealerOf } from '../../redact/seal.ts';
import { MAX_FIELDS } from '../changes/fields.ts';
import { journalHistory, mostTelling, reaching } from '../changes/history.ts';
import { workloadPath } from '../changes/names.ts';
import { noteChanges } from '../changes/noted.ts';
import { defineTool, LEAD } from '../definition.ts';

/** Limit: The `changes` tool looks this far back, since an edit can wait weeks for the restart that reads it. */
const LOOK_BACK = 30 * DAY;
/** Limit: The `changes` tool keeps this many of the changes that reach a service. */
const MAX_CHANGES = 20;

function lateStarts({ since, partial = [] }: Coverage, onset: Time): Changes['late'] {
  const starts = [...(since === undefined ? [] : [{ since }]), ...partial];
  const late = starts.filter(
    (start) => start.since > onset - LEAD && !('name' in start && start.name),
  );
  return late.length > 0 ? late : undefined;
}

/** A workload names its Secrets, whether or not they can be seen. */
function unseenAround(ref: WorkloadRef, ties: Ties, { blind }: Coverage): Changes['unseen'] {
  const all = ties.of(ref);
  const unseen = ties
    .bearersOf(ref)
    .filter((target) => blind.some(({ kind }) => kind === target.kind))
    .flatMap(({ kind, namespace, name }) => {
      const target = { kind, namespace, name };
      const tie = all.get(describeRef(target));
      return tie ? { target, tie } : [];
    });
  return unseen.length > 0 ? unseen.slice(0, MAX_CHANGES) : undefined;
}

export const changesTool = defineTool({
  name: 'changes',
  description: 'Who changed it, or any object that bears on it, and when, with the fields.',
  arguments: WorkloadRef,
  result: Changes,
  role: 'live',
  optional: true,
  // A service whose Service or route was edited looks healthy.
  calledFor: 'each-suspect',
  offered: {},
  permissions: [],
  async read(ref, { journal, config, since, cut }) {
    if (!journal) return { blind: [], changes: [] };
    const [coverage, entries, objects] = await Promise.all([
      journal.coverage(ref.namespace),
      journal.entries(ref.namespace, since - LOOK_BACK),
      journal.objects(ref.namespace),
    ]);
    const history = journalHistory(entries, objects);
    const ties = new Ties(objects);
    const all = reaching(history, ref, ties);
    if (all.length > MAX_CHANGES) cut();
    const sealer = sealerOf(journal, config.redact);
    const chosen = mostTelling(all, since, MAX_CHANGES);
    return {
      since: coverage.since,
      blind: coverage.blind,
      late: lateStarts(coverage, since),
      unseen: unseenAround(ref, ties, coverage),
      changes: await noteChanges(chosen, history, sealer, MAX_FIELDS),
    };
  },
  command: (ref) => `pullcord changes ${workloadPath(ref)} --since 30d`,
  // Values are masked before they are cut.
  prose: ['keys'],
  show: ({ changes, ...coverage }) => ({
    ...coverage,
    note: coverage.since === undefined ? 'There is no journal here.' : undefined,
    changes: changes.map((change) => ({ ...change, byHand: undefined, template: undefined })),
  }),
  changes: {
    items: ({ changes }) => changes.map(({ id }) => id),
  },
});
