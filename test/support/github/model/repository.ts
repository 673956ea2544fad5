import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { addUser } from './accounts.ts';
import { commitFiles, git, signatureOf } from './git.ts';

const GIT_CONFIG = `[core]
  bare = true
  fsync = none
[receive]
  autogc = false
  fsckObjects = true
  hideRefs = refs/pull
[uploadpack]
  allowAnySHA1InWant = true
  allowFilter = true
`;

export async function createRepository(site, fullName, options = {}) {
  const { files = {}, collaborators = {}, defaultBranch = 'main' } = options;
  const [owner, name] = fullName.split('/');
  addUser(site, owner, { type: 'Organization' });
  for (const login of Object.keys(collaborators)) addUser(site, login);
  const repo = {
    site,
    id: site.nextId(),
    owner,
    name,
    fullName,
    defaultBranch,
    dir: join(site.root, `${fullName}.git`),
    private: options.private ?? true,
    hasApp: options.app ?? true,
    hasRulesets: options.rulesets ?? true,
    hasIssues: true,
    hasPulls: true,
    archived: false,
    createdAt: site.timestamp(),
    collaborators: { ...collaborators },
    branches: new Map(),
    lastNumber: 0,
    pulls: [],
    issues: [],
    comments: [],
    statuses: [],
    rulesets: [],
    queue: Promise.resolve(),
  };
  await mkdir(repo.dir, { recursive: true });
  await git(repo, ['init', '--bare', '--template=', `--initial-branch=${defaultBranch}`]);
  await writeFile(join(repo.dir, 'config'), GIT_CONFIG);
  if (Object.keys(files).length > 0) {
    const author = signatureOf(repo, owner);
    const sha = await commitFiles(repo, { files, message: 'Initial commit', author });
    await git(repo, ['update-ref', `refs/heads/${defaultBranch}`, sha]);
    repo.branches.set(defaultBranch, sha);
  }
  site.repositories.set(fullName, repo);
  return repo;
}

/** Runs one piece of work at a time, so that nobody sees a branch moved and its pulls not yet. */
export function exclusively(repo, work) {
  const result = repo.queue.then(work);
  repo.queue = result.catch(() => {});
  return result;
}

/** Issues and pull requests share one run of numbers, and these fields. */
export function newThread(repo, login, { title, body = null }) {
  const { site } = repo;
  return {
    id: site.nextId(),
    number: ++repo.lastNumber,
    title: String(title),
    body,
    author: login,
    state: 'open',
    labels: [],
    createdAt: site.timestamp(),
    updatedAt: site.timestamp(),
    closedAt: null,
    closedBy: null,
  };
}

export function setState(repo, thread, state, login) {
  const now = repo.site.timestamp();
  const closing = state === 'closed';
  thread.state = state;
  thread.updatedAt = now;
  thread.closedAt = closing ? now : null;
  thread.closedBy = closing ? login : null;
}
