import type { NotedChange } from '../core/api/v1/change.ts';
import type { Diagnosis, Evidence, Hypothesis } from '../core/api/v1/diagnosis.ts';
import type { Observation } from '../core/api/v1/observation.ts';
import { groupBy, present, unique, uniqueBy } from '../core/base/lists.ts';
import { capitalised, someOf, truncate } from '../core/base/text.ts';
import { formatTime } from '../core/base/time.ts';
import { whatChanged, whenOf, whoDidWhat } from '../core/evidence/changes/words.ts';
import { findData, resultsOf } from '../core/evidence/results.ts';
import { isHealthy } from '../core/evidence/tools/workload.ts';
import { abstained } from '../core/incident/cause.ts';
import { sameRef } from '../core/kinds/objects.ts';
import { sentence } from './style.ts';

// What a diagnosis blames, and what it could not see, in plain text that is not yet escaped.

export type Blaming = Pick<Diagnosis, 'hypotheses' | 'observations' | 'declined' | 'request'>;

function changeBlamedBy(
  { change, service }: Hypothesis,
  observations: Observation[],
): NotedChange | undefined {
  if (change === undefined) return undefined;
  // The service's own copy says how the object bears on it.
  const own = findData(observations, 'changes', service.workload)?.changes ?? [];
  const others = resultsOf(observations, 'changes').flatMap(({ data }) => data.changes);
  return [...own, ...others].find(({ id }) => id === change);
}

/** The first hypothesis and its change, unless the diagnosis names no cause. */
export function blamed(diagnosis: Blaming): { best?: Hypothesis; change?: NotedChange } {
  const [best] = diagnosis.hypotheses;
  if (!best || abstained(diagnosis)) return {};
  return { best, change: changeBlamedBy(best, diagnosis.observations) };
}

/** The latest edit of the same object since, so that a fix after a hotfix does not read like the one before. */
function failedHotfix(guilty: NotedChange, { observations, request }: Blaming): string | undefined {
  const [latest] = resultsOf(observations, 'changes')
    .flatMap(({ data }) => data.changes)
    .filter(
      ({ target, at, own, restart }) =>
        sameRef(target, guilty.target) && at > guilty.at && !own && !restart,
    )
    .sort((a, b) => b.at - a.at);
  const what = latest && !request && guilty.undoneAt === undefined && whatChanged(latest);
  return what ? `The trouble outlasted a later change ${whenOf(latest)}: ${what}.` : undefined;
}

/** The guilty object and field, with who changed it and when. With no entry to blame, the broken reference. */
export function causeSentence(diagnosis: Blaming): string | undefined {
  const { best, change } = blamed(diagnosis);
  if (change) {
    const what = whatChanged(change, best?.target?.field);
    const told = `${whoDidWhat(change)} ${whenOf(change)}${what === undefined ? '' : `: ${what}`}.`;
    return present(told, failedHotfix(change, diagnosis)).join(' ');
  }
  // A reference that leads nowhere, or an object that may have changed out of the journal's sight.
  const first = best?.evidence.find(({ handle }) => !handle.startsWith('alerts:'));
  return first && /^(?:references|changes):/.test(first.handle)
    ? sentence(truncate(first.shows, 400))
    : undefined;
}

/** What best ties the cause to the harm. The reasoner gives its evidence in that order. */
export function mostTellingSign(diagnosis: Blaming): Evidence | undefined {
  const cause = causeSentence(diagnosis);
  const isSaid = ({ handle, shows }: Evidence): boolean =>
    cause !== undefined && (handle.startsWith('changes:') || cause.includes(shows));
  // That its pods are well rules other causes out, but shows no harm.
  const well = resultsOf(diagnosis.observations, 'workload')
    .filter(({ data }) => isHealthy(data) && !diagnosis.request)
    .map(({ handle }) => handle);
  return diagnosis.hypotheses[0]?.evidence.find(
    (each) =>
      !/^(?:alerts|track):/.test(each.handle) && !well.includes(each.handle) && !isSaid(each),
  );
}

/** Why there is no fix, after the cause if that is known. */
export function describeDecline(diagnosis: Blaming): string {
  const [cause, reason] = [causeSentence(diagnosis), diagnosis.declined?.reason ?? ''];
  return cause === undefined ? reason : `${cause} ${capitalised(reason)}`;
}

/** The changes that the journal would have missed. */
export function unseenChanges(observations: Observation[]): string[] {
  const seen = resultsOf(observations, 'changes').map(({ data }) => data);
  if (seen.length > 0 && seen.every(({ since }) => since === undefined))
    return ['There was no journal to read, so who changed what is not known.'];
  const blind = uniqueBy(
    seen.flatMap((data) => data.blind),
    ({ kind }) => kind,
  );
  const late = seen.flatMap((data) => data.late ?? []);
  return present(
    ...unique(
      late.map(({ kind, since }) =>
        kind === undefined
          ? `Changes before ${formatTime(since)}, when the journal began.`
          : `Changes to a ${kind} before ${formatTime(since)}.`,
      ),
    ).slice(0, 3),
    ...describeBlind(blind),
  );
}

export function describeBlind(blind: { kind: string; reason: string }[]): string[] {
  return [...groupBy(blind, ({ reason }) => reason)].map(([reason, some]) =>
    sentence(
      `Changes to any ${someOf(unique(some.map(({ kind }) => kind)), 12)}: ${truncate(reason, 200)}`,
    ),
  );
}
