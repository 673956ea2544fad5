import { atLeast, roleOf } from '../model/access.ts';
import { protectionSummary, protectionView } from '../model/protection.ts';
import { found, Refusal } from '../model/refusal.ts';
import { bypassMode, rulesOn, saveRuleset } from '../model/rules.ts';

const READ = { metadata: 'read' };
const WRITE = { role: 'admin', administration: 'write' };

export const rulesetRoutes = {
  'repos/get-branch': {
    needs: { contents: 'read' },
    handle({ repo, params: { branch } }) {
      const protection = branch === repo.defaultBranch ? repo.protection : undefined;
      return {
        name: branch,
        commit: { sha: found(repo.branches.get(branch)) },
        protected: Boolean(protection) || rulesOn(repo, branch).length > 0,
        protection: protectionSummary(protection),
      };
    },
  },

  'repos/get-branch-protection': {
    needs: { role: 'admin', administration: 'read' },
    handle({ repo, params }) {
      found(params.branch === repo.defaultBranch && repo.protection);
      return protectionView(repo);
    },
  },

  'repos/create-repo-ruleset': {
    needs: WRITE,
    status: 201,
    handle: onPaidPlan(({ repo, body }) => saveRuleset(repo, body)),
  },

  'repos/update-repo-ruleset': {
    needs: WRITE,
    handle: onPaidPlan(({ repo, params, body }) =>
      saveRuleset(repo, body, findRuleset(repo, params)),
    ),
  },

  'repos/get-repo-rulesets': {
    needs: READ,
    handle: onPaidPlan(({ repo, page }) =>
      // The list is only a summary of each.
      page(repo.rulesets).map((ruleset) => ({
        ...ruleset,
        rules: undefined,
        conditions: undefined,
        bypass_actors: undefined,
      })),
    ),
  },

  'repos/get-repo-ruleset': {
    needs: READ,
    handle: onPaidPlan(({ repo, actor, params }) => {
      const ruleset = findRuleset(repo, params);
      const canEdit =
        roleOf(repo, actor.login) === 'admin' ||
        atLeast(actor.permissions?.administration, 'write');
      const mode = bypassMode(repo, ruleset, actor);
      return {
        ...ruleset,
        bypass_actors: canEdit ? ruleset.bypass_actors : undefined,
        current_user_can_bypass: mode === 'pull_request' ? 'pull_requests_only' : mode,
      };
    }),
  },

  'repos/get-branch-rules': {
    needs: READ,
    handle: onPaidPlan(({ repo, params, page }) =>
      page(rulesOn(repo, params.branch)).map((rule) => ({
        ...rule,
        ruleset_source_type: 'Repository',
        ruleset_source: repo.fullName,
      })),
    ),
  },
};

function findRuleset(repo, params) {
  return found(repo.rulesets.find(({ id }) => id === params.ruleset_id));
}

function onPaidPlan(handle) {
  return (context) => {
    if (context.repo.hasRulesets) return handle(context);
    throw new Refusal(
      403,
      'Upgrade to GitHub Pro or make this repository public to enable this feature.',
    );
  };
}
