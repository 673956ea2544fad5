import picomatch from 'picomatch';
import { unsignedIn } from '../signing.ts';
import { atLeast, roleOf } from './access.ts';
import { commitsBetween, NO_COMMIT } from './git.ts';
import { protectionRefusals } from './protection.ts';
import { invalid } from './refusal.ts';
import { latestStatuses } from './statuses.ts';

const ROLES_BY_ID = { 2: 'maintain', 4: 'write', 5: 'admin' };

/** Creates a ruleset from fields in the REST format, or changes the one given. */
export function saveRuleset(repo, fields, existing) {
  if (repo.rulesets.some((other) => other !== existing && other.name === fields.name)) {
    throw invalid('Name must be unique');
  }
  const now = repo.site.timestamp();
  if (existing) return Object.assign(existing, fields, { updated_at: now });
  const ruleset = {
    id: repo.site.nextId(),
    target: 'branch',
    source_type: 'Repository',
    source: repo.fullName,
    bypass_actors: [],
    rules: [],
    created_at: now,
    updated_at: now,
    ...fields,
  };
  repo.rulesets.push(ruleset);
  return ruleset;
}

/** The rules in force on a branch, less those of rulesets that `isBypassed` picks. */
export function rulesOn(repo, branch, isBypassed = () => false) {
  return repo.rulesets
    .filter((ruleset) => covers(repo, ruleset, branch) && !isBypassed(ruleset))
    .flatMap((ruleset) => ruleset.rules.map((rule) => ({ ...rule, ruleset_id: ruleset.id })));
}

function covers(repo, { enforcement, target, conditions }, branch) {
  const { include = [], exclude = [] } = conditions?.ref_name ?? {};
  const matches = (pattern) =>
    pattern === '~ALL' ||
    (pattern === '~DEFAULT_BRANCH' && branch === repo.defaultBranch) ||
    picomatch.isMatch(`refs/heads/${branch}`, pattern);
  const isActive = enforcement === 'active' && target === 'branch';
  return isActive && include.some(matches) && !exclude.some(matches);
}

/** The mode in which the actor may bypass the ruleset, or 'never'. */
export function bypassMode(repo, ruleset, actor) {
  const modes = ruleset.bypass_actors
    .filter(({ actor_type: type, actor_id: id }) => {
      if (type === 'Integration') return actor.kind === 'installation' && actor.appId === id;
      if (type !== 'RepositoryRole' || actor.kind !== 'user') return false;
      return id in ROLES_BY_ID && atLeast(roleOf(repo, actor.login), ROLES_BY_ID[id]);
    })
    .map((entry) => entry.bypass_mode ?? 'always');
  return ['exempt', 'always', 'pull_request'].find((mode) => modes.includes(mode)) ?? 'never';
}

export function pushRefusals(repo, actor, { branch, after, forced }) {
  const isBypassed = (ruleset) => ['exempt', 'always'].includes(bypassMode(repo, ruleset, actor));
  const reasons = rulesOn(repo, branch, isBypassed).flatMap(({ type, parameters }) => {
    if (after === NO_COMMIT) return type === 'deletion' ? ['Cannot delete this branch'] : [];
    if (type === 'creation' && !repo.branches.has(branch)) return ['Cannot create this branch'];
    if (type === 'non_fast_forward' && forced) return ['Cannot force-push to this branch'];
    if (type === 'pull_request') return ['Changes must be made through a pull request.'];
    if (type === 'required_status_checks') return unmetChecks(repo, after, parameters);
    return [];
  });
  return [...reasons, ...protectionRefusals(repo, actor, branch)];
}

export async function mergeRefusals(repo, pull, rules, method) {
  const reasons = [];
  for (const { type, parameters } of rules) {
    if (type === 'pull_request') reasons.push(...unmetReviews(repo, pull, parameters, method));
    if (type === 'required_signatures') reasons.push(...(await unsignedIn(repo, pull)));
    if (type !== 'required_status_checks') continue;
    reasons.push(...unmetChecks(repo, pull.head.sha, parameters));
    if (!parameters?.strict_required_status_checks_policy) continue;
    const missing = await commitsBetween(repo, pull.head.sha, repo.branches.get(pull.base.ref));
    if (missing.length > 0) reasons.push('The head branch is not up to date with the base branch.');
  }
  return reasons;
}

function unmetChecks(repo, sha, parameters) {
  return (parameters?.required_status_checks ?? []).flatMap(({ context, integration_id: app }) => {
    const status = latestStatuses(repo, sha)[context];
    const check = `Required status check "${context}"`;
    if (!status) return [`${check} is expected.`];
    if (app && status.appId !== app) return [`${check} was not set by the expected GitHub app.`];
    if (status.state === 'success') return [];
    return [`${check} is ${status.state === 'pending' ? 'pending' : 'failing'}.`];
  });
}

function unmetReviews(repo, pull, parameters = {}, method) {
  const opinions = new Map(
    pull.reviews
      .filter(
        ({ state, author }) => state !== 'COMMENTED' && atLeast(roleOf(repo, author), 'write'),
      )
      .map((review) => [review.author, review]),
  );
  const reviews = [...opinions.values()];
  const approvals = reviews.filter(({ state }) => state === 'APPROVED');
  const needed = parameters.required_approving_review_count ?? 0;
  const coversLastPush = ({ author, commit }) =>
    author !== pull.lastPusher && commit === pull.head.sha;
  return [
    approvals.length < needed &&
      `At least ${needed} approving review is required by reviewers with write access.`,
    reviews.some(({ state }) => state === 'CHANGES_REQUESTED') && 'Changes were requested.',
    parameters.require_last_push_approval &&
      !approvals.some(coversLastPush) &&
      'New changes require approval from someone other than the last pusher.',
    method &&
      parameters.allowed_merge_methods?.includes(method) === false &&
      `The ${method} method is not allowed on this branch.`,
  ].filter(Boolean);
}

export function dismissesStaleReviews(repo, branch) {
  return rulesOn(repo, branch).some((rule) => rule.parameters?.dismiss_stale_reviews_on_push);
}
