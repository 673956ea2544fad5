import { announceComment } from './events.ts';
import { updatePull } from './pulls.ts';
import { checkLength, found, invalid, Refusal } from './refusal.ts';
import { newThread, setState } from './repository.ts';
import { timestamp } from './site.ts';

/** An issue or a pull request: to the issues API they are alike. */
export function findThread(repo, number) {
  const thread = found([...repo.issues, ...repo.pulls].find((each) => each.number === number));
  if (!thread.head) checkHasIssues(repo);
  return thread;
}

function checkHasIssues(repo) {
  if (!repo.hasIssues) throw new Refusal(410, 'Issues has been disabled in this repository.');
}

export function findComment(repo, id) {
  return found(repo.comments.find((comment) => comment.id === id));
}

export function openIssue(repo, login, { title, body, labels = [] }) {
  checkHasIssues(repo);
  checkLength('title', title, 256);
  checkLength('body', body);
  const issue = { ...newThread(repo, login, { title, body }), labels: labelNames(labels) };
  repo.issues.push(issue);
  return issue;
}

export async function updateThread(repo, login, thread, { title, body, state, labels }) {
  checkLength('title', title, 256);
  checkLength('body', body);
  if (labels) thread.labels = labelNames(labels);
  thread.updatedAt = repo.site.timestamp();
  if (thread.head) return updatePull(repo, login, thread, { title, body, state });
  if (title) thread.title = String(title);
  if (body !== undefined) thread.body = body;
  if (state && state !== thread.state) setState(repo, thread, state, login);
  return thread;
}

function labelNames(labels) {
  return labels.map((label) => label.name ?? label);
}

export function addComment(repo, login, thread, body) {
  checkCommentBody(body);
  const now = repo.site.timestamp();
  const comment = {
    id: repo.site.nextId(),
    number: thread.number,
    author: login,
    body,
    reactions: [],
    createdAt: now,
    // As GitHub does now and then.
    updatedAt: timestamp(repo.site.now() + 1000),
  };
  repo.comments.push(comment);
  thread.updatedAt = now;
  announceComment(repo, login, thread, comment, 'created');
  return comment;
}

export function editComment(repo, login, comment, body) {
  checkCommentBody(body);
  const changes = { body: { from: comment.body } };
  const now = repo.site.timestamp();
  Object.assign(comment, { body, updatedAt: now, editedAt: now });
  announceComment(repo, login, findThread(repo, comment.number), comment, 'edited', { changes });
  return comment;
}

function checkCommentBody(body) {
  if (body.trim() === '') throw invalid('body cannot be blank');
  checkLength('body', body);
}
