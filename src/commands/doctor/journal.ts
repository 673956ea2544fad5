import { unique } from '../../core/base/lists.ts';
import type { Config } from '../../core/config/config.ts';
import { journalledKinds, kindsAskedFor } from '../../core/config/journal.ts';
import { placesOf } from '../../core/config/permissions.ts';
import type { Environment } from '../../core/config/settings.ts';
import { apiVersionOf, definitionOf, type Kind } from '../../core/kinds/kinds.ts';
import { followPermissions, type ClusterAccess } from '../../core/kinds/permissions.ts';
import type { Finding } from '../../present/findings.ts';
import { link } from './link.ts';

const JOURNAL = link('journal');

/** The places in which the kind cannot be watched. `undefined` is the whole cluster. */
async function deniedIn(
  access: ClusterAccess,
  kind: Kind,
  where: Partial<Environment>,
): Promise<(string | undefined)[]> {
  const denied = [];
  for (const permission of followPermissions([kind]))
    for (const place of placesOf(permission, where))
      if (!(await access.allows(permission, place))) denied.push(place);
  const isAbsent =
    denied.length > 0 && definitionOf(kind).custom && !(await access.serves(apiVersionOf(kind)));
  return isAbsent ? [] : unique(denied);
}

/** A blind kind stops nothing, so it is never a failure. */
export async function checkJournal(
  access: ClusterAccess,
  { settings }: Config,
  environment: string,
): Promise<Finding[]> {
  const where: Partial<Environment> = settings.environments[environment] ?? {};
  const kinds = journalledKinds(settings.journal);
  const asked = kindsAskedFor(settings.journal, where);
  const answers = await Promise.all(
    kinds.map(async (kind) => ({ kind, places: await deniedIn(access, kind, where) })),
  );
  const blind = answers.filter(({ places }) => places.length > 0);
  const named = (isAsked: boolean): string =>
    blind
      .filter(({ kind }) => asked.includes(kind) === isAsked)
      .map(({ kind, places }) =>
        places.length < (where.namespaces?.length ?? 0) && places[0] !== undefined
          ? `${kind} in ${places.join(' and ')}`
          : kind,
      )
      .join(', ');
  const [wanted, unasked] = [named(true), named(false)];
  const rest =
    unasked &&
    ` It is blind to ${unasked}, which pullcord rbac grants only if "journal" in pullcord.yaml asks.`;
  if (wanted === '')
    return [
      JOURNAL.ok(`${environment}: it can watch ${kinds.length - blind.length} kinds.${rest}`),
    ];
  return [
    JOURNAL.warn(
      `${environment}: it is blind to ${wanted}, which the context ${access.context} may not list and watch. A change to one is neither blamed nor restored.${rest}`,
      'Apply what pullcord rbac prints, or upgrade the chart with what pullcord rbac --values prints.',
    ),
  ];
}
