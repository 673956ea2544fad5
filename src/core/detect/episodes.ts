import { z } from 'zod';
import { Signal } from '../api/v1/incident.ts';
import { digest } from '../base/json.ts';
import { groupBy } from '../base/lists.ts';
import type { Duration, Time } from '../base/time.ts';
import type { Symptom } from '../kinds/definition.ts';

/** The cluster's own word on its own state. */
const CONFIDENCE = 0.95;

/** A symptom, from a source that may know its service and when it began. */
export type SeenSymptom = Symptom & {
  since?: Time;
  raises?: Pick<Signal, 'service'>;
  /** It is other harm than the signal of its name was raised for, and takes that signal's place. */
  anew?: boolean;
};

/** One symptom of one owner, from when it is first seen until it has been gone a while. */
export const Episode = z.object({
  since: z.number(),
  progress: z.string().optional(),
  /** Set once it has been raised. */
  signal: Signal.optional(),
  /** Its signal has taken the place of an earlier one, which the records may still show. */
  anew: z.boolean().optional(),
  goneSince: z.number().optional(),
  /** Its end has been reported, and is kept until the records show it. */
  ended: z.boolean().optional(),
});
export type Episode = z.infer<typeof Episode>;

/** By fingerprint. */
export type Episodes = Map<string, Episode>;

function withSymptoms(
  { source, fingerprint }: Pick<Signal, 'source' | 'fingerprint'>,
  known: Episode | undefined,
  symptoms: SeenSymptom[],
  now: Time,
): Episode | undefined {
  const raising = symptoms.filter(({ raises }) => raises);
  const [first] = raising;
  if (known?.signal && !first?.anew)
    return { since: known.since, signal: known.signal, anew: known.anew };
  if (!first?.raises) return known;
  const { name, progress, anew } = first;
  const since = known && known.progress === progress ? known.since : (first.since ?? now);
  const { after, facts, ...what } = first.raises;
  if (now < since + after) return { since, progress, signal: known?.signal };
  const pods = new Set(raising.flatMap(({ raises }) => raises?.labels.pod ?? [])).size;
  const signal = {
    ...{ source, fingerprint, name, ...what },
    facts: { ...facts, ...(pods > 0 && { pods }) },
    confidence: CONFIDENCE,
    startedAt: since,
  };
  return { since, signal, anew };
}

/**
 * Moves one watch's episodes on by one look. `firing` is what open incidents show of that watch,
 * and `differences` are the signals that would bring them up to date.
 */
export function advance(
  before: Episodes,
  { source, symptoms, firing }: { source: string; symptoms: SeenSymptom[]; firing: Signal[] },
  clearAfter: Duration,
  now: Time,
): { episodes: Episodes; differences: Signal[] } {
  const present = groupBy(
    symptoms.filter(({ until = Infinity }) => until > now),
    ({ name, owner }) => digest([source, name, owner]),
  );
  const known = new Map(before);
  // What another replica, or this one before it lost its disk, had raised.
  for (const signal of firing)
    if (!known.get(signal.fingerprint)?.signal)
      known.set(signal.fingerprint, { since: signal.startedAt, signal });

  const recorded = new Map(firing.map(({ fingerprint, startedAt }) => [fingerprint, startedAt]));
  const episodes: Episodes = new Map();
  const differences: Signal[] = [];
  for (const fingerprint of new Set([...known.keys(), ...present.keys()])) {
    const [episode, seen] = [known.get(fingerprint), present.get(fingerprint)];
    if (seen) {
      const next = withSymptoms({ source, fingerprint }, episode, seen, now);
      if (next) episodes.set(fingerprint, next);
      const shown = recorded.get(fingerprint);
      if (next?.signal && (shown === undefined || (next.anew && shown < next.signal.startedAt)))
        differences.push(next.signal);
    } else if (episode?.signal && (!episode.ended || recorded.has(fingerprint))) {
      const { signal, goneSince = now } = episode;
      const ended = now >= goneSince + clearAfter;
      if (ended) differences.push({ ...signal, endedAt: Math.max(goneSince, signal.startedAt) });
      episodes.set(fingerprint, { ...episode, goneSince, ended });
    }
  }
  return { episodes, differences };
}
