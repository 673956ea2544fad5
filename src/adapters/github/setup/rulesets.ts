import { unique } from '../../../core/base/lists.ts';
import type { Config } from '../../../core/config/config.ts';
import { isSingleOperator } from '../../../core/govern/rules.ts';
import { CONTEXTS } from '../../../present/decision.ts';
import type { Client } from '../client.ts';

interface RequiredCheck {
  context: string;
  integration_id?: number | null;
}

/** Rules and rulesets are in GitHub's own format, which its settings page also imports. */
export interface Rule {
  type: string;
  parameters?: { required_status_checks?: RequiredCheck[] } & Record<string, unknown>;
}

interface Ruleset {
  name: string;
  target: 'branch';
  enforcement: 'active';
  conditions: { ref_name: { include: string[]; exclude: string[] } };
  bypass_actors: { actor_type: string; actor_id: number; bypass_mode: 'always' }[];
  rules: Rule[];
}

/** A ruleset as GitHub has it, with whatever someone has added to it. */
interface PresentRuleset {
  id: number;
  name: string;
  rules?: Rule[];
  conditions?: { ref_name?: Partial<Ruleset['conditions']['ref_name']> } | null;
}

const REVIEW = 'pullcord-review';
const HISTORY = 'pullcord-history';
const ADMIN_ROLE = 5;
const DEFAULT_BRANCH = '~DEFAULT_BRANCH';

function reviewRules(config: Config, appId: number, present: Rule[]): Rule[] {
  const had = (type: string): Rule['parameters'] =>
    present.find((rule) => rule.type === type)?.parameters;
  const contexts: string[] = Object.values(CONTEXTS);
  const pin = config.settings.pullRequests.checks === 'app' && { integration_id: appId };
  const checks = had('required_status_checks');
  return [
    {
      type: 'pull_request',
      parameters: {
        // Policy counts the approvals of a fix, through pullcord/approval.
        required_approving_review_count: 0,
        require_last_push_approval: false,
        required_review_thread_resolution: false,
        ...had('pull_request'),
        require_code_owner_review: !isSingleOperator({ ok: true, config }),
        // Or an owner's approval of one change to policy would cover whatever is pushed after it.
        dismiss_stale_reviews_on_push: true,
      },
    },
    {
      type: 'required_status_checks',
      parameters: {
        ...checks,
        // Each record moves the default branch, so no proposal would stay up to date.
        strict_required_status_checks_policy: false,
        required_status_checks: [
          ...contexts.map((context) => ({ context, ...pin })),
          ...(checks?.required_status_checks ?? []).filter(
            ({ context }) => !contexts.includes(context),
          ),
        ],
      },
    },
  ];
}

/** Rules and branches that someone added to the present one are kept. */
function rulesetOver(
  present: PresentRuleset | undefined,
  { name, bypass_actors, rules }: Pick<Ruleset, 'name' | 'bypass_actors' | 'rules'>,
): Ruleset {
  const { include = [], exclude = [] } = present?.conditions?.ref_name ?? {};
  const added = present?.rules?.filter(({ type }) => !rules.some((rule) => rule.type === type));
  return {
    name,
    target: 'branch',
    enforcement: 'active',
    conditions: {
      ref_name: {
        include: unique([DEFAULT_BRANCH, ...include]),
        exclude: exclude.filter((pattern) => pattern !== DEFAULT_BRANCH),
      },
    },
    bypass_actors,
    rules: [...rules, ...(added ?? [])],
  };
}

/** Two, since a bypass covers a whole ruleset: the App must push records past the first, and nobody may rewrite them. */
export function requiredRulesets(
  config: Config,
  appId: number,
  present: PresentRuleset[] = [],
): Ruleset[] {
  const [review, history] = [REVIEW, HISTORY].map((own) =>
    present.find(({ name }) => name === own),
  );
  return [
    rulesetOver(review, {
      name: REVIEW,
      bypass_actors: [
        { actor_type: 'Integration', actor_id: appId, bypass_mode: 'always' },
        { actor_type: 'RepositoryRole', actor_id: ADMIN_ROLE, bypass_mode: 'always' },
      ],
      rules: reviewRules(config, appId, review?.rules ?? []),
    }),
    rulesetOver(history, {
      name: HISTORY,
      bypass_actors: [],
      rules: [{ type: 'non_fast_forward' }, { type: 'deletion' }],
    }),
  ];
}

/** `client` is an admin's. */
export async function ensureRulesets(client: Client, config: Config, appId: number): Promise<void> {
  const { paginate, request, rest, repo } = client;
  const listed = await paginate(rest.repos.getRepoRulesets, { ...repo, includes_parents: false });
  const present: PresentRuleset[] = [];
  for (const { id } of listed)
    present.push((await rest.repos.getRepoRuleset({ ...repo, ruleset_id: id })).data);

  for (const ruleset of requiredRulesets(config, appId, present)) {
    const id = present.find(({ name }) => name === ruleset.name)?.id;
    // Untyped, since rules that someone else added are passed back whatever they are.
    const route =
      id === undefined
        ? 'POST /repos/{owner}/{repo}/rulesets'
        : `PUT /repos/{owner}/{repo}/rulesets/${id}`;
    await request(route, { ...repo, ...ruleset });
  }
}
