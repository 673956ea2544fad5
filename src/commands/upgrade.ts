import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';
import { UserError } from '../core/base/errors.ts';
import { loadConfig } from '../core/config/load.ts';
import { upgradeCatalog, type Difference } from '../core/config/upgrade.ts';
import { formatProblems } from '../present/problems.ts';
import { writeWhole } from '../runtime/disk/write-whole.ts';
import { PACKAGE_ROOT } from './package.ts';
import type { Answer } from './shared/context.ts';
import { readConfigFiles } from './validate.ts';

const OUTCOMES: Record<Difference['outcome'], string> = {
  added: 'is new',
  updated: 'is brought up to date',
  'edited-here': "differs from the starter's, and is left as you wrote it",
  'removed-here': 'is not in your catalog, and is left out',
  'does-not-fit':
    "has news that does not fit your tiers, classes, anchors or brackets. Copy it by hand from the starter's catalog",
};

function describe({ list, name, outcome }: Difference): string {
  return `- The ${list === 'actions' ? 'action' : 'failure class'} ${name} ${OUTCOMES[outcome]}.`;
}

function patchOf(path: string, before: string | undefined, after: string): string {
  const from = before === undefined ? '/dev/null' : `a/${path}`;
  return createTwoFilesPatch(from, `b/${path}`, before ?? '', after, undefined, undefined, {
    headerOptions: FILE_HEADERS_ONLY,
  });
}

/** Offers a repository what this version's starter has and it lacks. The whole text is a patch for `git apply`. */
export async function upgrade(
  dir: string,
  { write = false }: { write?: boolean },
): Promise<Answer> {
  const before = await readConfigFiles(dir);
  const rules = loadConfig(before);
  if (!rules.ok) throw new UserError(`${formatProblems(rules.problems)}\n\nPut these right first.`);
  const starter = await readConfigFiles(PACKAGE_ROOT);
  const { files, differences } = upgradeCatalog(before, rules.config, starter);
  const after = loadConfig(files);
  if (!after.ok)
    throw new UserError(
      `The catalog would not be valid with the starter's news, so nothing was written. Copy them by hand from ${join(PACKAGE_ROOT, 'catalogs')}.\n${formatProblems(after.problems)}`,
    );

  const changed = [...files].filter(([path, text]) => text !== before.get(path));
  for (const [path, text] of write ? changed : []) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeWhole(join(dir, path), text);
  }
  const diff = changed.map(([path, text]) => patchOf(path, before.get(path), text)).join('');
  const paths = changed.map(([path]) => path);
  const next = write
    ? `Wrote ${paths.join(', ')}. Run pullcord schemas, grant what pullcord rbac now prints, and open a pull request.`
    : `Nothing was written. Add --write to make this change.\n\n${diff.replace(/\n$/, '')}`;
  const summary = differences.map(describe).join('\n');
  return {
    text: [summary, changed.length > 0 ? next : 'The starter has nothing more to offer.']
      .filter(Boolean)
      .join('\n\n'),
    data: { differences, diff, written: write ? paths : [] },
  };
}
