import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sameText, starterFiles, strayConfigNote, writeNewFiles } from '../../../commands/init.ts';
import { readRelease, type Release } from '../../../commands/package.ts';
import { DEFAULT_PORT } from '../../../commands/shared/options.ts';
import { UserError } from '../../../core/base/errors.ts';
import type { InitOptions } from '../../../ports/forge-definition.ts';
import { alertmanagerAdvice } from '../../../present/starter.ts';
import { blocks } from '../../../present/style.ts';
import { gitIn } from '../../git/command.ts';
import { ALERT_TOKEN_FILE, stateFolder } from '../../system/state-folder.ts';
import { gitdirAt } from '../../system/working-folder.ts';
import { codeowners, CODEOWNERS_FILES } from './codeowners.ts';
import { governanceWorkflow, WORKFLOW_PATH } from './workflow.ts';

interface Options extends Pick<InitOptions, 'owners' | 'solo'> {
  action?: string;
}

function parseOwners(words: string[]): string[] {
  const owners = words.flatMap((word) => word.split(/[\s,]+/)).filter(Boolean);
  const wrong = owners.find((owner) => !/^@[\w-]+(\/[\w.-]+)?$/.test(owner));
  if (wrong !== undefined)
    throw new UserError(
      `${JSON.stringify(wrong)} is not an owner. Write @user or @org/team, and name the folder before --owners.`,
    );
  return owners;
}

/** Adds CODEOWNERS to `files`, and gives what is left for the person to do about it. */
async function planOwners(
  root: string,
  files: Map<string, string>,
  { owners = [], solo }: Options,
): Promise<string | undefined> {
  const text = codeowners(parseOwners(owners));
  const [ours] = CODEOWNERS_FILES;
  // A new file in .github would silently take the place of one elsewhere.
  const theirs = CODEOWNERS_FILES.find((path) => existsSync(join(root, path)));
  if (theirs !== undefined && !sameText(await readFile(join(root, theirs), 'utf8'), text))
    return `${theirs} was left as it is. Add this at its end:\n\n${text.trimEnd()}`;
  files.set(theirs ?? ours, text);
  if (owners.length > 0 || solo) return undefined;
  return `Name the owners in ${ours}. Until then, anyone with write access can change the policy unreviewed.`;
}

/** Only writes files. Committing and pushing them is left to the person. */
export async function initGitHub(root: string, options: Options): Promise<string> {
  const gitdir = await gitdirAt(root);
  const origin =
    gitdir && (await gitIn(root)('remote', 'get-url', 'origin').catch(() => undefined));
  const action = options.action ?? releasedAction(await readRelease(), origin);
  const files = await starterFiles({
    singleOperator: options.solo ?? false,
    checksByApp: action === undefined,
  });
  if (action !== undefined) files.set(WORKFLOW_PATH, governanceWorkflow(action));
  const ownersNote = await planOwners(root, files, options);
  await writeNewFiles(root, files);

  const state = stateFolder(gitdir ?? join(root, '.git'));
  const tops = new Set([...files.keys()].map((path) => path.split('/')[0]));
  const steps = [
    'pullcord discover   # optional: drafts your services from the cluster, or --from manifests',
    gitdir === undefined && 'git init --initial-branch=main',
    `git add ${[...tops].sort().join(' ')}`,
    'git commit -m "Start the operations repository"',
    origin === undefined && 'git remote add origin URL   # of a new, private repository on GitHub',
    'git push --set-upstream origin HEAD',
    'GH_TOKEN=$(gh auth token) pullcord setup github',
    'pullcord doctor',
    'pullcord run',
  ];
  return blocks([
    `Wrote an operations repository in ${root}.\nEvery fix is a dry run until you grant live mode in policies/default.yaml.`,
    await strayConfigNote(root),
    ownersNote,
    action === undefined &&
      'The App publishes the required checks, so nothing merges while pullcord run is down.\nTo have a workflow publish them, name a copy of the Action with init --action.',
    alertmanagerAdvice(DEFAULT_PORT, join(state, ALERT_TOKEN_FILE)),
    'Name your cluster, its namespaces and Prometheus in pullcord.yaml. Then, in that folder:',
    steps.flatMap((step) => (step ? `  ${step}` : [])).join('\n'),
  ]);
}

/**
 * This release's own Action, for an operations repository at `origin`. A workflow names an Action
 * without its host, and on another host the same name can be anyone's.
 */
export function releasedAction(
  { repository, version }: Release,
  origin: string | undefined,
): string | undefined {
  const name = /^(?:git\+)?https:\/\/github\.com\/(.+?)(?:\.git)?$/.exec(
    repository?.url ?? '',
  )?.[1];
  const onGitHub =
    origin === undefined || /^(?:\w+:\/\/)?(?:[^@/]+@)?github\.com[:/]/i.test(origin);
  return name !== undefined && onGitHub ? `${name}@v${version}` : undefined;
}
