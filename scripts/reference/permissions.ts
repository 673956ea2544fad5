import { PERMISSIONS } from '../../src/adapters/github/setup/permissions.ts';
import type { Config } from '../../src/core/config/config.ts';
import {
  describePermission,
  leaseName,
  leasePermissions,
  permissionsNeeded,
} from '../../src/core/config/permissions.ts';
import { Settings } from '../../src/core/config/settings.ts';
import { VERBS } from '../../src/core/verbs/verbs.ts';
import { blocks, code, codes, table } from './markdown.ts';

/** What `pullcord rbac` grants for a catalog with these steps. */
function granted(steps: object[], watching: boolean): string[] {
  const settings = Settings.parse({
    environments: { any: {} },
    defaultTier: 'any',
    sources: { kubernetes: { enabled: watching } },
  });
  const actions = [{ steps }];
  const { read, write } = permissionsNeeded({ actions, settings } as Config, 'any');
  return [...new Set([...read, ...write].map(describePermission))];
}

function forJournal(journal: object): string[] {
  const settings = Settings.parse({ environments: { any: {} }, defaultTier: 'any', journal });
  return permissionsNeeded({ actions: [], settings } as unknown as Config).journal.map(
    describePermission,
  );
}

export function permissions(): string {
  const always = granted([], false);
  const more = (all: string[]): string => codes(all.filter((each) => !always.includes(each)));
  const forStep = (step: object): string => more(granted([step], false));
  const namespaced = forJournal({ clusterWide: false });
  const beyond = (all: string[]): string => more(all.filter((each) => !namespaced.includes(each)));
  return blocks(
    '# Permissions',
    '## In the cluster',
    '`pullcord rbac` prints the part of this that your rules need. A dry run needs the same as a real change.',
    table(
      ['Needed', 'Permissions'],
      [
        ['always', codes(always)],
        ['for `sources.kubernetes`', more(granted([], true))],
        ['for the journal, which is blind to a kind without them', more(namespaced)],
        ['for `journal.clusterWide`', beyond(forJournal({ clusterWide: true }))],
        ['for `journal.secrets`', beyond(forJournal({ clusterWide: false, secrets: true }))],
        ['for `--lease`', codes(leasePermissions(leaseName('NAME')).map(describePermission))],
        ...VERBS.map(({ name }) => [`for ${code(name)}`, forStep({ verb: name, kinds: [] })]),
        [
          'for `restore` of a kind, such as Service',
          forStep({ verb: 'restore', kinds: ['Service'] }),
        ],
        [
          'for `rollback` with `replaceStuckPods`',
          forStep({ verb: 'rollback', replaceStuckPods: true }),
        ],
      ],
    ),
    '## On GitHub',
    table(
      ['Permission', 'Level', 'Why the App has it'],
      Object.entries(PERMISSIONS).map(([name, [level, reason]]) => [code(name), level, reason]),
    ),
  );
}
