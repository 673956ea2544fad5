import { announcePull, announceReview } from './events.ts';
import { commitsBetween, git, NO_COMMIT, readCommits } from './git.ts';
import { checkLength, found, invalid } from './refusal.ts';
import { newThread, setState } from './repository.ts';
import { dismissesStaleReviews } from './rules.ts';

export function findPull(repo, number) {
  return found(repo.pulls.find((pull) => pull.number === number));
}

export async function openPull(repo, login, { head, base, draft = false, ...text }) {
  const branch = head.replace(`${repo.owner}:`, '');
  if (!text.title) throw invalid('title is missing');
  checkLength('title', text.title, 256);
  checkLength('body', text.body);
  checkCanOpen(repo, branch, base);
  const commits = await commitsAhead(repo, branch, base);
  if (commits.length === 0) throw invalid(`No commits between ${base} and ${branch}`);
  const pull = {
    ...newThread(repo, login, text),
    head: { ref: branch },
    base: { ref: base },
    draft,
    merged: false,
    reviews: [],
    requestedReviewers: [],
    requestedTeams: [],
    lastPusher: login,
  };
  await catchUp(repo, pull, commits);
  repo.pulls.push(pull);
  announcePull(repo, login, pull, 'opened');
  return pull;
}

function checkCanOpen(repo, head, base) {
  for (const branch of [head, base]) {
    if (!repo.branches.has(branch)) throw invalid(`The branch ${branch} does not exist.`);
  }
  if (openPulls(repo).some((pull) => pull.head.ref === head && pull.base.ref === base)) {
    throw invalid(`A pull request already exists for ${repo.owner}:${head}.`);
  }
}

function openPulls(repo) {
  return repo.pulls.filter((pull) => pull.state === 'open');
}

function commitsAhead(repo, head, base) {
  return commitsBetween(repo, repo.branches.get(base), repo.branches.get(head));
}

/** Only this moves `base.sha`: on GitHub it does not follow pushes to the base branch. */
async function catchUp(repo, pull, commits) {
  const { head, base } = pull;
  commits ??= await commitsAhead(repo, head.ref, base.ref);
  for (const side of [head, base]) side.sha = repo.branches.get(side.ref);
  pull.commits = commits;
  pull.updatedAt = repo.site.timestamp();
  pull.refDueAt = repo.site.now() + repo.site.settings.pullRefLagMs;
}

/** Writes each `refs/pull/N/head` that is due. They trail the API, though never past a merge. */
export async function writePullRefs(repo) {
  for (const pull of repo.pulls) {
    if (pull.refAt === pull.head.sha || (!pull.merged && pull.refDueAt > repo.site.now())) continue;
    await git(repo, ['update-ref', `refs/pull/${pull.number}/head`, pull.head.sha]);
    pull.refAt = pull.head.sha;
  }
}

export async function updatePull(repo, login, pull, { title, body, base, state }) {
  checkLength('title', title, 256);
  checkLength('body', body);
  if (state === 'open' && pull.state === 'closed') await reopenPull(repo, login, pull);
  const changes = {};
  if (base !== undefined && base !== pull.base.ref) {
    if (pull.state === 'closed') throw invalid('Cannot change the base of a closed pull request.');
    checkCanOpen(repo, pull.head.ref, base);
    changes.base = { ref: { from: pull.base.ref }, sha: { from: pull.base.sha } };
    pull.base.ref = base;
    await catchUp(repo, pull);
  }
  for (const [field, value] of Object.entries({ title, body })) {
    if (value === undefined || value === pull[field]) continue;
    changes[field] = { from: pull[field] ?? '' };
    pull[field] = value;
  }
  if (Object.keys(changes).length > 0) {
    pull.updatedAt = repo.site.timestamp();
    announcePull(repo, login, pull, 'edited', { changes });
  }
  if (state === 'closed' && pull.state === 'open') closePull(repo, login, pull);
  return pull;
}

async function reopenPull(repo, login, pull) {
  if (pull.merged) throw invalid('state cannot be changed. The pull request has been merged.');
  checkCanOpen(repo, pull.head.ref, pull.base.ref);
  await catchUp(repo, pull);
  setState(repo, pull, 'open', login);
  announcePull(repo, login, pull, 'reopened');
}

function closePull(repo, login, pull) {
  setState(repo, pull, 'closed', login);
  announcePull(repo, login, pull, 'closed');
}

/** `landed` lists the commits by which the pull request reached its base, oldest first. */
export function markMerged(repo, login, pull, landed) {
  Object.assign(pull, { merged: true, mergedBy: login, mergedAtMs: repo.site.now(), landed });
  pull.mergeCommit = landed.at(-1);
  closePull(repo, login, pull);
}

/** Brings the open pull requests from and into a branch in line with a push to it. */
export async function followBranch(repo, login, { branch, before, after }) {
  const from = openPulls(repo).filter((pull) => pull.head.ref === branch);
  const into = openPulls(repo).filter((pull) => pull.base.ref === branch);
  if (after === NO_COMMIT) {
    for (const pull of [...from, ...into]) closePull(repo, login, pull);
    return;
  }
  for (const pull of from) await synchronize(repo, login, pull);
  if (into.length === 0) return;
  const arrived = await readCommits(repo, [`${before}..${after}`]);
  for (const pull of into) {
    if (!arrived.some(({ sha }) => sha === pull.head.sha)) continue;
    const merge = arrived.find(({ parents }) => parents.indexOf(pull.head.sha) > 0);
    markMerged(repo, login, pull, [...pull.commits, ...(merge ? [merge.sha] : [])]);
  }
}

async function synchronize(repo, login, pull) {
  const before = pull.head.sha;
  await catchUp(repo, pull);
  pull.lastPusher = login;
  announcePull(repo, login, pull, 'synchronize', { before, after: pull.head.sha });
  if (!dismissesStaleReviews(repo, pull.base.ref)) return;
  for (const review of pull.reviews) {
    if (review.state === 'APPROVED') dismissReview(repo, login, pull, review);
  }
}

export function submitReview(repo, login, pull, state, { commit = pull.head.sha, body = '' } = {}) {
  if (!['APPROVED', 'CHANGES_REQUESTED', 'COMMENTED'].includes(state)) {
    throw new Error(`A review is APPROVED, CHANGES_REQUESTED or COMMENTED, not ${state}.`);
  }
  if (login === pull.author && state !== 'COMMENTED') {
    throw invalid('Can not approve or request changes on your own pull request');
  }
  const { site } = repo;
  const review = { id: site.nextId(), author: login, state, commit, body, at: site.timestamp() };
  pull.reviews.push(review);
  pull.requestedReviewers = pull.requestedReviewers.filter((reviewer) => reviewer !== login);
  pull.updatedAt = review.at;
  announceReview(repo, login, pull, review, 'submitted');
  return review;
}

export function dismissReview(repo, login, pull, review) {
  review.state = 'DISMISSED';
  pull.updatedAt = repo.site.timestamp();
  announceReview(repo, login, pull, review, 'dismissed');
}
