import { roleOf } from './access.ts';
import { appView } from './views.ts';

// Classic protection, of the default branch alone. `repo.protection` has any of `checks` (names),
// `pulls` and `restricted` (each `{ app }`, whether the App is let through), `signed` and `locked`.

export function protectionRefusals(repo, actor, branch) {
  const isAdmin = actor.kind === 'user' && roleOf(repo, actor.login) === 'admin';
  if (!repo.protection || branch !== repo.defaultBranch || isAdmin) return [];
  const { checks = [], pulls, restricted, signed, locked } = repo.protection;
  const bars = (rule) => rule && !(rule.app && actor.kind === 'installation');
  return [
    ...checks.map((name) => `Required status check "${name}" is expected.`),
    bars(pulls) && 'Changes must be made through a pull request.',
    bars(restricted) && "You're not authorized to push to this branch.",
    signed && 'Commits must have verified signatures.',
    locked && 'Cannot change this locked branch',
  ].filter(Boolean);
}

export function protectionSummary(protection) {
  const contexts = protection?.checks ?? [];
  const enforcement_level = contexts.length > 0 ? 'non_admins' : 'off';
  return { enabled: Boolean(protection), required_status_checks: { enforcement_level, contexts } };
}

export function protectionView({ site, protection }) {
  const { checks, pulls, restricted, signed = false, locked = false } = protection;
  const allowed = ({ app }) => ({ apps: app ? [appView(site)] : [] });
  return {
    required_status_checks: checks && { contexts: checks },
    required_pull_request_reviews: pulls && { bypass_pull_request_allowances: allowed(pulls) },
    restrictions: restricted && allowed(restricted),
    required_signatures: { enabled: signed },
    lock_branch: { enabled: locked },
  };
}
