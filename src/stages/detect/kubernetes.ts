import { z } from 'zod';
import type { Signal } from '../../core/api/v1/incident.ts';
import { unique } from '../../core/base/lists.ts';
import { MINUTE } from '../../core/base/time.ts';
import { watchesNodes, type KubernetesSettings } from '../../core/config/alert-sources.ts';
import type { Environment } from '../../core/config/settings.ts';
import { advance, Episode, type Episodes } from '../../core/detect/episodes.ts';
import { bare } from '../../core/detect/intake.ts';
import type { Symptom } from '../../core/kinds/definition.ts';
import { definitionOf, type Kind } from '../../core/kinds/kinds.ts';
import { watchedKinds } from '../../core/kinds/permissions.ts';
import type { Clock } from '../../ports/clock.ts';
import type { ClusterWatcher, Informer } from '../../ports/cluster-watcher.ts';
import { reminders, type Source, type SourceKind, type SourcePorts } from './source.ts';

/** Episodes, by watch. */
const Saved = z.object({
  at: z.number(),
  episodes: z.record(z.string(), z.array(z.tuple([z.string(), Episode]))),
});

/** After a longer gap, the same symptom may well be a new episode. */
const REMEMBERED = 15 * MINUTE;

interface Watch {
  id: string;
  raised: (signal: Signal) => boolean;
  informer: Informer<Symptom>;
  episodes: Episodes;
}

function watchCluster(
  watcher: ClusterWatcher,
  settings: KubernetesSettings,
  environment: Environment,
  clock: Clock,
  { saved, wake }: { saved: unknown; wake: () => void },
): Source {
  const kept = Saved.safeParse(saved).data;
  const earlier = kept && clock.now() < kept.at + REMEMBERED ? kept.episodes : {};
  const open = (kind: Kind, namespace: string): Watch => ({
    id: `${kind} ${namespace}`,
    raised: ({ labels }) =>
      kind.toLowerCase() in labels && (namespace === '' || labels.namespace === namespace),
    informer: watcher.watch(
      kind,
      namespace,
      (object) => definitionOf(kind).symptoms?.(object, settings, clock.now()) ?? [],
      wake,
    ),
    episodes: new Map(earlier[`${kind} ${namespace}`]),
  });
  const watches = (environment.namespaces ?? ['']).flatMap((namespace) =>
    watchedKinds('namespace').map((kind) => open(kind, namespace)),
  );
  if (watchesNodes(settings, environment))
    watches.push(...watchedKinds('cluster').map((kind) => open(kind, '')));
  const due = reminders();
  let hadEpisodes = kept !== undefined;

  return {
    look(firing) {
      const now = clock.now();
      const states = watches.map((watch) => ({ watch, ...watch.informer.read() }));
      const differences = states.flatMap(({ watch, items, version, error }) => {
        // What cannot be seen has neither begun nor ended.
        if (version === undefined || error !== undefined) return [];
        const seen = {
          source: 'kubernetes',
          symptoms: items,
          firing: firing.filter(watch.raised).map(bare),
        };
        const next = advance(watch.episodes, seen, settings.for, now);
        watch.episodes = next.episodes;
        return next.differences;
      });

      const hasEpisodes = watches.some(({ episodes }) => episodes.size > 0);
      const episodes = Object.fromEntries(watches.map(({ id, episodes }) => [id, [...episodes]]));
      const save = hasEpisodes || hadEpisodes ? Saved.encode({ at: now, episodes }) : undefined;
      hadEpisodes = hasEpisodes;
      const errors = unique(states.flatMap(({ error }) => error ?? []));
      const pods = states[0]?.version;
      const current = states.filter(({ version, error }) => version && !error).length;
      return Promise.resolve({
        signals: due(differences, now),
        current: true,
        save,
        cursor: `${current} of ${watches.length} watches up to date${pods ? `, pods at version ${pods}` : ''}`,
        error: errors.length > 0 ? errors.slice(0, 3).join('; ') : undefined,
        next: now + settings.every,
      });
    },
    stop: () => watches.forEach(({ informer }) => informer.stop()),
  };
}

/** Finds what the cluster itself shows to be wrong, with no Prometheus. */
export function kubernetesSource({ watcherFor, clock }: SourcePorts): SourceKind {
  return ({ settings: { sources } }, environment) => {
    const { kubernetes: settings } = sources;
    if (!settings.enabled || !watcherFor) return [];
    return [
      {
        name: 'kubernetes',
        settings: { settings, context: environment.context, namespaces: environment.namespaces },
        covers: ({ labels: { namespace } }) =>
          namespace === undefined
            ? watchesNodes(settings, environment)
            : (environment.namespaces?.includes(namespace) ?? true),
        start: (saved, wake) =>
          watchCluster(watcherFor(environment), settings, environment, clock, { saved, wake }),
      },
    ];
  };
}
