import { z } from 'zod';
import { duration } from '../base/fields.ts';
import { DAY, HOUR } from '../base/time.ts';
import { kindsWhere, type Kind } from '../kinds/kinds.ts';
import { section } from './fields.ts';

export const JournalSettings = section('What the journal of changes watches, and keeps.', {
  keepFor: duration(HOUR, 30 * DAY)
    .prefault('7d')
    .describe('How long a change is remembered.'),
  secrets: z
    .boolean()
    .optional()
    .describe(
      'Whether to note that a Secret changed. `true` makes `pullcord rbac` grant the permission, which is enough to read their values. By default, they are watched only where it is already granted.',
    ),
  clusterWide: z
    .boolean()
    .optional()
    .describe(
      'Whether to watch the kinds that are in no namespace, such as nodes. By default, they are watched where that is permitted, and `pullcord rbac` grants it if the environment lists no `namespaces`.',
    ),
});
export type JournalSettings = z.infer<typeof JournalSettings>;

/** The kinds to watch, where that is permitted. */
export function journalledKinds({ secrets, clusterWide }: JournalSettings): Kind[] {
  return kindsWhere(
    ({ journal, api }) =>
      journal &&
      (journal.notes !== 'nothing' || secrets !== false) &&
      (api.scope !== 'cluster' || clusterWide !== false),
  );
}

/** Those of them that Pullcord asks permission for. */
export function kindsAskedFor(
  { secrets = false, clusterWide, ...rest }: JournalSettings,
  { namespaces }: { namespaces?: string[] } = {},
): Kind[] {
  return journalledKinds({ ...rest, secrets, clusterWide: clusterWide ?? !namespaces });
}

/** Whether a process that runs these stages has a use for it. Left out, they are all of them. */
export function keepsJournal(only?: readonly string[]): boolean {
  return only?.some((stage) => ['detect', 'reason', 'reconcile'].includes(stage)) ?? true;
}
