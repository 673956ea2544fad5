import type { Oid } from '../../../core/api/v1/fields.ts';
import { incidentPathOf } from '../../../core/api/v1/paths.ts';
import { NO_USAGE, plus, type Usage } from '../../../core/api/v1/usage.ts';
import { mutex } from '../../../core/base/mutex.ts';
import { DAY, type Time } from '../../../core/base/time.ts';
import { HANDLED, readTrailer } from '../../../present/commit.ts';
import { diffCommits } from '../../../store/git/tree.ts';
import type { Snapshot } from '../../../store/snapshot.ts';

/** A person's commit can carry any date, so only this many old ones in a row end the search. */
const OLD_COMMITS = 200;

/** What the diagnoses of one UTC day say that a model has cost, by incident. */
export interface Spent {
  day: Time;
  byIncident: ReadonlyMap<string, Usage>;
}

export function dayOf(time: Time): Time {
  return time - (time % DAY);
}

async function lastCommitBefore({ git, commit: head }: Snapshot, time: Time): Promise<Oid> {
  for (let [commit, old] = [head, 0]; ;) {
    const { at, message, parents } = await git.readCommit(commit);
    old = at < time ? old + 1 : 0;
    const isOwn = readTrailer(message, HANDLED) !== undefined;
    if (parents[0] === undefined || old >= (isOwn ? 1 : OLD_COMMITS)) return commit;
    commit = parents[0];
  }
}

/** Every replica's spending is in the records. After the first look, each reads only what is new. */
export function readingSpent(environment: string): (at: Snapshot, now: Time) => Promise<Spent> {
  const inTurn = mutex();
  let read: { day: Time; upTo: Oid; byIncident: Map<string, Usage> } | undefined;
  return (snapshot, now) =>
    inTurn(async () => {
      const day = dayOf(now);
      if (read?.day !== day)
        read = { day, upTo: await lastCommitBefore(snapshot, day), byIncident: new Map() };
      const paths = (await diffCommits(snapshot.git, read.upTo, snapshot.commit))
        .filter(({ path, after }) => after && path.endsWith('/diagnosis.yaml'))
        .flatMap(({ path }) => incidentPathOf(path) ?? []);
      for (const { path, opening, attempts } of await snapshot.readableIncidents(new Set(paths))) {
        const costs = attempts.flatMap(({ diagnosis }) =>
          diagnosis?.model?.used.steps && diagnosis.at >= day ? [diagnosis.model.used] : [],
        );
        if (opening.environment === environment && costs.length > 0)
          read.byIncident.set(path, costs.reduce(plus, NO_USAGE));
      }
      read.upTo = snapshot.commit;
      return read;
    });
}
