import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { commitTree, git, NO_COMMIT, readCommits, signatureOf } from './model/git.ts';
import { gitCommitView } from './model/views.ts';

/** A commit counts as signed if GitHub itself is its committer. */
export const SIGNER = 'noreply@github.invalid';
export const UNSIGNED = 'Commits must have verified signatures.';

const WRITE = { role: 'write', contents: 'write' };

/** Why the rule `required_signatures` holds up a pull request, if it does. */
export async function unsignedIn(repo, pull) {
  const commits = await readCommits(repo, [
    `${repo.branches.get(pull.base.ref)}..${pull.head.sha}`,
  ]);
  return commits.some(({ committer }) => committer.email !== SIGNER) ? [UNSIGNED] : [];
}

export const signingRoutes = {
  'git/create-tree': {
    needs: WRITE,
    status: 201,
    async handle({ repo, body }) {
      const lines = [];
      for (const { path, mode, content, sha } of body.tree) {
        const blob =
          content === undefined
            ? sha
            : await git(repo, ['hash-object', '-w', '--stdin'], { input: content });
        lines.push(blob ? `${mode} ${blob}\t${path}\0` : `0 ${NO_COMMIT}\t${path}\0`);
      }
      const env = { GIT_INDEX_FILE: join(repo.dir, randomUUID()) };
      await git(repo, ['read-tree', body.base_tree ?? '--empty'], { env });
      await git(repo, ['update-index', '-z', '--index-info'], { env, input: lines.join('') });
      const sha = await git(repo, ['write-tree'], { env });
      await rm(env.GIT_INDEX_FILE);
      return { sha, tree: [], truncated: false };
    },
  },

  'git/create-commit': {
    needs: WRITE,
    status: 201,
    async handle({ repo, actor, body: { tree, parents = [], message, ...rest } }) {
      if (actor.kind === 'user' || Object.keys(rest).length > 0)
        throw new Error('GitHub would not sign this commit, and the stand-in makes no other kind.');
      const author = signatureOf(repo, actor.login);
      const sha = await commitTree(repo, { tree, parents, message, author });
      return gitCommitView(repo, (await readCommits(repo, ['-1', sha]))[0]);
    },
  },
};
