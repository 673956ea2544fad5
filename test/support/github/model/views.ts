// What the API and webhooks say about each thing. Only the fields that mean something are here:
// the schema of each endpoint supplies the rest.
import { timestamp } from './site.ts';

export function userView(site, login) {
  if (!login) return null;
  const { id, type } = site.users.get(login);
  return { id, login, type, html_url: `${site.url}/${encodeURIComponent(login)}` };
}

export function appView(site) {
  const { id, clientId, slug, name, owner, permissions, events, installed } = site.app;
  return {
    id,
    client_id: clientId,
    slug,
    name,
    owner: site.users.has(owner) ? userView(site, owner) : { login: owner },
    html_url: `${site.url}/apps/${slug}`,
    permissions,
    events,
    installations_count: installed ? 1 : 0,
  };
}

export function apiUrl(repo, path = '') {
  return `${repo.site.url}/api/v3/repos/${repo.fullName}${path}`;
}

export function webUrl(repo, path = '') {
  return `${repo.site.url}/${repo.fullName}${path}`;
}

export function repositoryView(repo) {
  return {
    id: repo.id,
    name: repo.name,
    full_name: repo.fullName,
    owner: userView(repo.site, repo.owner),
    private: repo.private,
    visibility: repo.private ? 'private' : 'public',
    default_branch: repo.defaultBranch,
    url: apiUrl(repo),
    html_url: webUrl(repo),
    clone_url: webUrl(repo, '.git'),
    has_issues: repo.hasIssues,
    has_pull_requests: repo.hasPulls,
    archived: repo.archived,
    allow_merge_commit: true,
    allow_squash_merge: true,
    allow_rebase_merge: true,
    created_at: repo.createdAt,
  };
}

function authorView(repo, login) {
  return {
    user: userView(repo.site, login),
    author_association: login in repo.collaborators ? 'COLLABORATOR' : 'NONE',
    performed_via_github_app: login === repo.site.app.login ? appView(repo.site) : null,
  };
}

function threadUrl(repo, number) {
  const isPull = repo.pulls.some((pull) => pull.number === number);
  return webUrl(repo, `/${isPull ? 'pull' : 'issues'}/${number}`);
}

function threadView(repo, thread) {
  return {
    ...authorView(repo, thread.author),
    id: thread.id,
    number: thread.number,
    title: thread.title,
    body: thread.body,
    state: thread.state,
    labels: thread.labels.map((name) => ({ name })),
    html_url: threadUrl(repo, thread.number),
    comments: repo.comments.filter(({ number }) => number === thread.number).length,
    created_at: thread.createdAt,
    updated_at: thread.updatedAt,
    closed_at: thread.closedAt,
  };
}

export function issueView(repo, thread) {
  return {
    ...threadView(repo, thread),
    url: apiUrl(repo, `/issues/${thread.number}`),
    closed_by: userView(repo.site, thread.closedBy),
    pull_request: thread.head && {
      url: apiUrl(repo, `/pulls/${thread.number}`),
      html_url: threadUrl(repo, thread.number),
      merged_at: thread.merged ? thread.closedAt : null,
    },
  };
}

export function pullView(repo, pull) {
  const { site } = repo;
  const side = ({ ref, sha }) => ({
    ref,
    sha,
    label: `${repo.owner}:${ref}`,
    user: userView(site, repo.owner),
    repo: repositoryView(repo),
  });
  return {
    ...threadView(repo, pull),
    url: apiUrl(repo, `/pulls/${pull.number}`),
    head: side(pull.head),
    base: side(pull.base),
    draft: pull.draft,
    commits: pull.commits.length,
    merged: pull.merged,
    merged_at: pull.merged ? pull.closedAt : null,
    merge_commit_sha: pull.mergeCommit,
    merged_by: userView(site, pull.mergedBy),
    mergeable: null,
    mergeable_state: 'unknown',
    requested_reviewers: pull.requestedReviewers.map((login) => userView(site, login)),
    requested_teams: pull.requestedTeams.map((slug) => ({
      id: site.teams.get(`${repo.owner}/${slug}`).id,
      slug,
      name: slug,
    })),
  };
}

export function reviewView(repo, pull, review) {
  return {
    ...authorView(repo, review.author),
    id: review.id,
    state: review.state,
    body: review.body,
    commit_id: review.commit,
    submitted_at: review.at,
    html_url: `${threadUrl(repo, pull.number)}#pullrequestreview-${review.id}`,
    pull_request_url: apiUrl(repo, `/pulls/${pull.number}`),
  };
}

export const commentNodeId = ({ id }) => `IC_${id}`;

export function commentView(repo, comment) {
  const reactions = { total_count: comment.reactions.length };
  for (const { content } of comment.reactions) reactions[content] = (reactions[content] ?? 0) + 1;
  return {
    ...authorView(repo, comment.author),
    id: comment.id,
    node_id: commentNodeId(comment),
    body: comment.body,
    reactions,
    url: apiUrl(repo, `/issues/comments/${comment.id}`),
    html_url: `${threadUrl(repo, comment.number)}#issuecomment-${comment.id}`,
    issue_url: apiUrl(repo, `/issues/${comment.number}`),
    created_at: comment.createdAt,
    updated_at: comment.updatedAt,
  };
}

export function statusView(repo, status) {
  return {
    id: status.id,
    state: status.state,
    context: status.context,
    description: status.description,
    target_url: status.targetUrl,
    creator: userView(repo.site, status.author),
    created_at: status.at,
    updated_at: status.at,
  };
}

export function signatureView({ name, email, at }) {
  // The description's `email` format has no room for the brackets in a bot's address.
  return { name, email: email.replace(/[[\]]/g, ''), date: timestamp(at) };
}

export function gitCommitView(repo, commit) {
  return {
    sha: commit.sha,
    html_url: webUrl(repo, `/commit/${commit.sha}`),
    message: commit.message,
    tree: { sha: commit.tree },
    parents: commit.parents.map((sha) => ({ sha })),
    author: signatureView(commit.author),
    committer: signatureView(commit.committer),
  };
}
