import { uniqueBy } from '../base/lists.ts';
import { MINUTE, type Time } from '../base/time.ts';
import { EVERY_NAMESPACE } from '../kinds/cluster-reader.ts';
import { KINDS } from '../kinds/kinds.ts';
import type { Coverage } from './reader.ts';

/** Why a kind is not seen in the first moments after a start. */
export const CATCHING_UP = 'its watch has not begun yet';

/** How far one kind in one namespace has been followed. */
export interface Progress {
  kind: string;
  /** Empty for all of them, and for a kind that is in none. */
  namespace: string;
  /** When its first list ended. */
  since?: Time;
  /** Where to go on from. Left out, it must be listed. */
  version?: string;
  /** Every change before this has been seen. */
  heardAt?: Time;
  /** Why it is not being followed now. */
  blind?: string;
}

/** Entries made way, so those of this kind, or of this object, are whole only from `since`. */
export interface Trimmed {
  kind: string;
  namespace: string;
  name?: string;
  since: Time;
}

/** Whether what is in `namespace`, or in none, belongs in an answer about `asked`. */
export function concerns(asked: string, { namespace }: { namespace: string }): boolean {
  return asked === EVERY_NAMESPACE || namespace === '' || namespace === asked;
}

/** `keptFrom` is the time before which entries are too old to keep. */
export function coverageOf(
  namespace: string,
  known: { watches: Progress[]; trimmed: Trimmed[]; keptFrom: Time },
): Coverage {
  const watches = known.watches.filter((watch) => concerns(namespace, watch));
  const journalled = KINDS.filter(({ journal }) => journal);
  const blind = journalled.flatMap(({ kind }) => {
    const own = watches.filter((watch) => watch.kind === kind);
    const reason = own.length === 0 ? 'it is not watched' : own.find(({ blind }) => blind)?.blind;
    return reason === undefined ? [] : { kind, reason };
  });

  const listed = watches.flatMap(({ kind, since }) => (since === undefined ? [] : { kind, since }));
  const isNamespaced = ({ kind }: { kind: string }): boolean =>
    journalled.some((each) => each.kind === kind && each.api.scope !== 'cluster');
  const starts = listed.filter(isNamespaced).map(({ since }) => since);
  if (starts.length === 0) return { blind };
  // The lists of one start end moments apart.
  const first = Math.min(...starts);
  const since = Math.max(known.keptFrom, ...starts.filter((start) => start <= first + MINUTE));
  const later: NonNullable<Coverage['partial']> = [
    ...listed.filter((each) => each.since > first + MINUTE),
    ...known.trimmed
      .filter((each) => concerns(namespace, each))
      .map(({ kind, name, since }) => ({ kind, name, since })),
  ];
  const partial = uniqueBy(
    later.filter((each) => each.since > since).sort((a, b) => a.since - b.since),
    ({ kind, name = '' }) => `${kind} ${name}`,
  );
  return { since, blind, ...(partial.length > 0 && { partial }) };
}
