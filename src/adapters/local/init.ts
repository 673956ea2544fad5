import { mkdir, realpath } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { starterFiles, strayConfigNote, writeNewFiles } from '../../commands/init.ts';
import { DEFAULT_PORT } from '../../commands/shared/options.ts';
import { messageOf, UserError } from '../../core/base/errors.ts';
import { alertmanagerAdvice } from '../../present/starter.ts';
import { blocks } from '../../present/style.ts';
import { gitIn } from '../git/command.ts';
import { ALERT_TOKEN_FILE, alertToken, stateFolder } from '../system/state-folder.ts';
import { gitdirAt, gitIdentity, localOperator } from '../system/working-folder.ts';

const ORIGIN = 'pullcord/origin.git';

/** Relative, so that the folder can be moved. */
async function originUrl(root: string, gitdir: string): Promise<string> {
  return `./${relative(await realpath(root), join(gitdir, ORIGIN))}`;
}

async function refuseIfInUse(root: string, gitdir: string): Promise<void> {
  const git = gitIn(root);
  const origin = await git('config', 'remote.origin.url').catch(() => undefined);
  if (origin !== undefined && origin !== (await originUrl(root, gitdir)))
    throw new UserError(
      `${root} already has a remote called origin. Choose another folder, or leave out --local.`,
    );
  if ((await git('for-each-ref', 'refs/remotes/origin')) !== '')
    throw new UserError(`${root} is an operations repository already. Go on with pullcord doctor.`);
  if ((await git('branch', '--show-current')) === '')
    throw new UserError(`${root} is on no branch. Switch to one, and run this again.`);
}

/** Each step can be repeated, and the push, which marks the work as done, is last. Gives the state folder. */
async function publish(root: string, paths: string[]): Promise<string> {
  const git = gitIn(root);
  if ((await gitdirAt(root)) === undefined) await git('init', '--initial-branch=main');
  const gitdir = await git('rev-parse', '--absolute-git-dir');
  const branch = await git('branch', '--show-current');
  const asOperator = gitIn(root, gitIdentity(await localOperator(root)));
  await git('add', '--force', '--', ...paths);
  if ((await git('diff', '--cached', '--name-only', '--', ...paths)) !== '')
    await asOperator('commit', '-m', 'Start the operations repository', '--', ...paths);

  const origin = join(gitdir, ORIGIN);
  await mkdir(dirname(origin), { recursive: true, mode: 0o700 });
  await git('init', '--bare', origin);
  await git('--git-dir', origin, 'symbolic-ref', 'HEAD', `refs/heads/${branch}`);
  // The records are the audit trail, so a force push must not be able to take them away.
  await git('config', '--file', join(origin, 'config'), 'receive.denyNonFastForwards', 'true');
  await git('config', 'remote.origin.url', await originUrl(root, gitdir));
  await git('config', 'remote.origin.fetch', '+refs/heads/*:refs/remotes/origin/*');
  await git('config', 'pull.rebase', 'true');
  const state = stateFolder(gitdir);
  await alertToken(state);
  await git('push', '--set-upstream', 'origin', branch);
  return state;
}

/**
 * Makes a working folder whose `origin` is a bare repository inside its .git. Pullcord commits there,
 * so it never moves a branch under the operator's feet, and they pull and push as they would anywhere.
 */
export async function initLocal(dir: string, context?: string): Promise<string> {
  const root = resolve(dir);
  const gitdir = await gitdirAt(root);
  if (gitdir !== undefined) await refuseIfInUse(root, gitdir);
  const files = await starterFiles({ singleOperator: true, context });
  await writeNewFiles(root, files);
  const state = await publish(root, [...files.keys()]).catch((error: unknown) => {
    throw new UserError(
      `${messageOf(error)}\nPut that right and run the same command again. It goes on from here.`,
    );
  });

  return blocks([
    `Made an operations repository in ${root}, for ${context === undefined ? 'whichever cluster your kubeconfig names' : `the cluster ${context}`}.
Every fix is a dry run until you grant live mode in policies/default.yaml, then commit and push.`,
    await strayConfigNote(root),
    alertmanagerAdvice(DEFAULT_PORT, join(state, ALERT_TOKEN_FILE)),
    'To draft your services and what they call: pullcord discover, from the cluster or --from manifests',
    'Then, in that folder: pullcord doctor, and pullcord run',
  ]);
}
