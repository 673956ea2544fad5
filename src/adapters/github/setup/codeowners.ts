import { link } from '../../../commands/doctor/link.ts';
import type { Config } from '../../../core/config/config.ts';
import { KILL_SWITCH_FILE, SETTINGS_FILE } from '../../../core/config/files.ts';
import { hasOwner } from '../../../core/govern/codeowners.ts';
import { isSingleOperator } from '../../../core/govern/rules.ts';
import type { Read } from '../../../ports/forge-definition.ts';
import type { Finding } from '../../../present/findings.ts';
import { WORKFLOW_PATH } from './workflow.ts';

/** Where GitHub looks for the file. It reads only the first that it finds. */
export const CODEOWNERS_FILES = ['.github/CODEOWNERS', 'CODEOWNERS', 'docs/CODEOWNERS'] as const;

/** What sets Pullcord's authority. Not `incidents/`: policy says who approves a fix. */
const GUARDED = ['/.github/', '/policies/', '/catalogs/', '/pullcord.yaml', '/pullcord.yml'];

/** With nobody named the lines are comments, since a line with no owner lifts an earlier one. */
export function codeowners(owners: string[]): string {
  const lines =
    owners.length > 0
      ? GUARDED.map((path) => [path, ...owners].join(' '))
      : [
          '# Uncomment each line, and add a user or a team with write access after its path.',
          ...GUARDED.map((path) => `# ${path}`),
        ];
  return `# These files set what Pullcord may do, so a change to them needs an owner's review.\n${lines.join('\n')}\n`;
}

export const OWNERS = link('code owners');

export async function checkOwners(read: Read, config: Config | undefined): Promise<Finding[]> {
  if (config && isSingleOperator({ ok: true, config }))
    return [OWNERS.ok('A single operator needs none.')];
  const texts = await Promise.all(CODEOWNERS_FILES.map(read));
  const index = texts.findIndex((text) => text !== undefined);
  const path = CODEOWNERS_FILES[index] ?? CODEOWNERS_FILES[0];
  const policies = Object.values(config?.settings.environments ?? {}).map(
    ({ policy }) => `policies/${policy}.yaml`,
  );
  const settings = (await read('pullcord.yml')) === undefined ? SETTINGS_FILE : 'pullcord.yml';
  const guarded = [
    ...new Set(policies),
    KILL_SWITCH_FILE,
    'catalogs/actions.yaml',
    settings,
    WORKFLOW_PATH,
    path,
  ];
  const unowned = guarded.filter((file) => !hasOwner(texts[index] ?? '', file));
  if (unowned.length === 0)
    return [OWNERS.ok(`${path} gives the rules and the workflow an owner.`)];
  return [
    OWNERS.warn(
      `None is named for ${unowned.join(', ')}, so anyone with write access can approve a change there.`,
      `Give .github, policies, catalogs and pullcord.yaml an owner in ${path}.`,
    ),
  ];
}
