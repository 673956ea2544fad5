import { authorize } from './model/access.ts';
import { actionsToken, addUser, person, userToken } from './model/accounts.ts';
import { deleteBranch, pushFiles } from './model/branches.ts';
import { pullPayload, reviewPayload } from './model/events.ts';
import { spawnGit } from './model/git.ts';
import { addComment, editComment, findComment, findThread, openIssue } from './model/issues.ts';
import { mergePull, revertPull } from './model/merges.ts';
import { dismissReview, findPull, openPull, submitReview, updatePull } from './model/pulls.ts';
import { found } from './model/refusal.ts';
import { exclusively } from './model/repository.ts';
import { rulesOn, saveRuleset } from './model/rules.ts';
import { addStatus, latestStatuses } from './model/statuses.ts';
import { webUrl } from './model/views.ts';

const WORKFLOW_PERMISSIONS = { contents: 'read', pull_requests: 'read', statuses: 'write' };

/**
 * A repository as a test sees it, and what people do to it in the browser. What GitHub would
 * refuse throws. Controls that run git return promises; outages and rate limits touch none of them.
 */
export function repositoryControls(repo) {
  const { site } = repo;
  const known = (login) => addUser(site, login).login;
  const pull = (number) => findPull(repo, number);
  const asWriter = (login, work) =>
    exclusively(repo, () => {
      const actor = person(site, login);
      authorize(repo, actor, { role: 'write' });
      return work(actor);
    });

  return {
    owner: repo.owner,
    name: repo.name,
    fullName: repo.fullName,
    /** The bare repository, for reading. Push through `cloneUrl`, or the server will not know. */
    dir: repo.dir,
    url: webUrl(repo, '.git'),
    cloneUrl: (login) =>
      webUrl(repo, '.git').replace('://', `://x-access-token:${userToken(site, login)}@`),
    actionsToken: (permissions = WORKFLOW_PERMISSIONS) => actionsToken(site, repo, permissions),

    pulls: repo.pulls,
    issues: repo.issues,
    rulesets: repo.rulesets,
    /** Branch names, and the commit at each tip. */
    branches: repo.branches,
    pull,
    comments: (number) => repo.comments.filter((comment) => comment.number === number),
    statuses: (sha) => latestStatuses(repo, sha),
    /** A file's text, or undefined if it is not there. */
    async read(path, ref = repo.defaultBranch) {
      const { code, stdout } = await spawnGit(repo, ['cat-file', 'blob', `${ref}:${path}`]);
      return code === 0 ? stdout.toString() : undefined;
    },

    /** Takes `hasIssues`, `hasPulls`, `archived` and classic `protection`. */
    configure: (settings) => void Object.assign(repo, settings),
    setRole(login, role) {
      if (role === 'none') delete repo.collaborators[login];
      else repo.collaborators[known(login)] = role;
    },
    /** Takes the REST format. Unless told otherwise, it is active on the default branch. */
    addRuleset: (fields) =>
      saveRuleset(repo, {
        name: `ruleset ${repo.rulesets.length + 1}`,
        enforcement: 'active',
        conditions: { ref_name: { include: ['~DEFAULT_BRANCH'], exclude: [] } },
        ...fields,
      }),
    setStatus: (sha, login, fields) => addStatus(repo, person(site, login), sha, fields),

    /** Pushes one commit. `from` names its parent, and forces the push if need be. */
    commit: (login, branch, files, options) =>
      asWriter(login, (actor) => pushFiles(repo, actor, branch, files, options)),
    deleteBranch: (login, branch) => asWriter(login, (actor) => deleteBranch(repo, actor, branch)),

    openPull: (login, head, { title = head, base = repo.defaultBranch, ...rest } = {}) =>
      exclusively(repo, () => openPull(repo, known(login), { head, base, title, ...rest })),
    editPull: (number, login, fields) =>
      asWriter(login, () => updatePull(repo, login, pull(number), fields)),
    closePull: (number, login) =>
      asWriter(login, () => updatePull(repo, login, pull(number), { state: 'closed' })),
    reopenPull: (number, login) =>
      asWriter(login, () => updatePull(repo, login, pull(number), { state: 'open' })),
    /** Rules bind everyone, as in the browser, until `bypass` ticks the box that lifts them. */
    merge: (number, login, { bypass = false, ...options } = {}) =>
      asWriter(login, () => {
        const rules = bypass ? [] : rulesOn(repo, pull(number).base.ref);
        return mergePull(repo, login, pull(number), { ...options, rules });
      }),
    revertPull: (number, login) => asWriter(login, () => revertPull(repo, login, pull(number))),

    review: (number, login, state = 'APPROVED', options = {}) =>
      submitReview(repo, known(login), pull(number), state.toUpperCase(), options),
    /** Dismisses the reviewer's latest approval or request for changes. */
    dismiss(number, reviewer, { by = reviewer } = {}) {
      const review = pull(number).reviews.findLast(
        ({ author, state }) => author === reviewer && !['COMMENTED', 'DISMISSED'].includes(state),
      );
      dismissReview(repo, known(by), pull(number), found(review));
    },

    openIssue: (login, fields) => openIssue(repo, known(login), fields),
    comment: (number, login, body) =>
      addComment(repo, known(login), findThread(repo, number), body),
    editComment: (id, login, body) => editComment(repo, known(login), findComment(repo, id), body),

    /** The payload of a `pull_request` event, or of the latest review's, without sending it. */
    eventPayload(number, { event = 'pull_request', action } = {}) {
      const { author, reviews, head, base } = pull(number);
      if (event === 'pull_request_review') {
        const review = found(reviews.at(-1));
        action ??= review.state === 'DISMISSED' ? 'dismissed' : 'submitted';
        return reviewPayload(repo, review.author, pull(number), review, action);
      }
      const push = { before: base.sha, after: head.sha };
      return pullPayload(repo, author, pull(number), action ?? 'opened', push);
    },
  };
}
