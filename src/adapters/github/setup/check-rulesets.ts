import { link } from '../../../commands/doctor/link.ts';
import { branchOf } from '../../../core/api/v1/paths.ts';
import { messageOf } from '../../../core/base/errors.ts';
import type { Config } from '../../../core/config/config.ts';
import { isSingleOperator } from '../../../core/govern/rules.ts';
import { CONTEXTS } from '../../../present/decision.ts';
import type { Finding } from '../../../present/findings.ts';
import { defaultBranch, type Client } from '../client.ts';
import { httpStatusOf } from '../rate-limit.ts';
import { policyNamesTeams } from './permissions.ts';
import type { Rule } from './rulesets.ts';

export const RULESETS = link('rulesets');

/** An active ruleset. */
interface RulesetInForce {
  name: string;
  /** Those on the default branch. */
  rules: Rule[];
  /** Those on a proposal's branch. */
  proposalRules: Rule[];
  /** Unknown when GitHub does not say. */
  appBypasses: boolean | undefined;
}

/** Any other rule, even one that GitHub adds later, is taken to refuse the plain push of a record. */
const LETS_A_PUSH = [
  'creation',
  'deletion',
  'non_fast_forward',
  'required_linear_history',
  'copilot_code_review',
  'branch_name_pattern',
  'file_path_restriction',
  'file_extension_restriction',
  'max_file_path_length',
  'max_file_size',
];

const SET_UP = "Run pullcord setup github with an admin's token in GH_TOKEN.";

function rulesOf(rulesets: RulesetInForce[], type: string): Rule[] {
  return rulesets.flatMap(({ rules }) => rules).filter((rule) => rule.type === type);
}

function checkFaults(rulesets: RulesetInForce[], config: Config, appId: number): Finding[] {
  const required = rulesOf(rulesets, 'required_status_checks').flatMap(
    ({ parameters }) => parameters?.required_status_checks ?? [],
  );
  const { checks } = config.settings.pullRequests;
  return Object.values(CONTEXTS).flatMap((name) => {
    const entries = required.filter(({ context }) => context === name);
    if (entries.length === 0) return RULESETS.fail(`${name} is not a required check.`, SET_UP);
    const pinned = entries.some(({ integration_id: id }) => id === appId);
    if (pinned === (checks === 'app')) return [];
    return RULESETS.fail(
      `${name} is ${pinned ? '' : 'not '}pinned to the App, but pullRequests.checks is ${checks}.`,
      SET_UP,
    );
  });
}

/** What the App cannot get past, of `rules`. Whether a pattern fits depends on each push. */
function bypassFault(
  { name, appBypasses }: RulesetInForce,
  rules: Rule[],
  doing: string,
): Finding | false {
  if (rules.length === 0 || appBypasses) return false;
  const why = rules.some(({ type }) => type === 'required_signatures')
    ? ' Records are never signed, since GitHub could sign only a few hundred an hour.'
    : '';
  const allow = `Put the App on the bypass list of ${name}, as "Always allow".${why}`;
  if (appBypasses === undefined)
    return RULESETS.warn(`GitHub does not say whether the App may push past ${name}.`, allow);
  return rules.every(({ type }) => type.endsWith('_pattern'))
    ? RULESETS.warn(`${name} has a pattern that can stop the App from ${doing}.`, allow)
    : RULESETS.fail(`${name} stops the App from ${doing}.`, allow);
}

function obstacles(ruleset: RulesetInForce): (Finding | false)[] {
  const { name, rules, proposalRules } = ruleset;
  return [
    rules.some(({ parameters }) => parameters?.strict_required_status_checks_policy) &&
      RULESETS.fail(
        `${name} wants branches up to date, so each new record would block every open fix.`,
        `Turn off "Require branches to be up to date before merging" in ${name}.`,
      ),
    bypassFault(
      ruleset,
      rules.filter(({ type }) => !LETS_A_PUSH.includes(type)),
      'pushing its records',
    ),
    bypassFault(
      ruleset,
      proposalRules.filter(({ type }) => ['creation', 'branch_name_pattern'].includes(type)),
      "making a proposal's branch",
    ),
  ];
}

/** Only the Action answers a merge queue, and its token cannot read teams. */
function queueFault({ name, rules }: RulesetInForce, config: Config): Finding | false {
  if (!rules.some(({ type }) => type === 'merge_queue')) return false;
  const turnOff = `Turn off "Require merge queue" in ${name}`;
  if (config.settings.pullRequests.checks === 'app')
    return RULESETS.fail(
      `${name} has a merge queue, which the App does not answer, so each queued pull request would time out.`,
      `${turnOff}, or have the Action publish the checks.`,
    );
  return (
    policyNamesTeams(config) &&
    RULESETS.fail(
      `${name} has a merge queue, where the Action cannot count the approval of a team that policy names.`,
      `${turnOff}, or name people in the policy.`,
    )
  );
}

/** `rulesets` is undefined where the repository's plan has none. */
export function judgeRulesets(
  rulesets: RulesetInForce[] | undefined,
  config: Config,
  appId: number,
): Finding[] {
  if (!rulesets)
    return [
      RULESETS.warn(
        "This repository's plan has no rulesets, so the checks can't block a merge here. The reconciler still refuses to run whatever has not passed them.",
        'To block the merge as well, move to a plan with rulesets and run pullcord setup github.',
      ),
    ];
  const reviews = rulesOf(rulesets, 'pull_request');
  const binding = rulesets.filter(({ appBypasses }) => !appBypasses);
  return RULESETS.judge(
    [
      ...checkFaults(rulesets, config, appId),
      reviews.length === 0
        ? RULESETS.fail('The default branch does not require pull requests.', SET_UP)
        : !isSingleOperator({ ok: true, config }) &&
          !reviews.some(({ parameters }) => parameters?.require_code_owner_review) &&
          RULESETS.fail("A change to policy needs no code owner's review.", SET_UP),
      ['non_fast_forward', 'deletion'].some((type) => rulesOf(binding, type).length === 0) &&
        RULESETS.fail('A force push or a deletion could take the records away.', SET_UP),
      ...rulesets.flatMap(obstacles),
      ...rulesets.map((ruleset) => queueFault(ruleset, config)),
    ],
    'Both checks are required, the App may push its records, and history cannot be rewritten.',
  );
}

/** GitHub gives the rules for a branch's name, whether or not there is such a branch. */
const SOME_PROPOSAL = branchOf({ path: 'incidents/2000/01/01/service-000000/1' });

/** Only the wording tells a plan without rulesets from a token without permission. An old server has no such route. */
function absentOnPlan(error: unknown): undefined {
  const status = httpStatusOf(error);
  if (status === 404 || (status === 403 && /upgrade to github/i.test(messageOf(error))))
    return undefined;
  throw error;
}

/** `client` is the App's, since GitHub tells each caller only whether it may bypass. Undefined on a plan without rulesets. */
export async function readRulesets(client: Client): Promise<RulesetInForce[] | undefined> {
  const { paginate, rest, repo, paged } = client;
  const rulesOn = (branch: string): Promise<(Rule & { ruleset_id?: number })[]> =>
    paginate(rest.repos.getBranchRules, { ...paged, branch });
  const rules = await rulesOn(await defaultBranch(client)).catch(absentOnPlan);
  if (!rules) return undefined;
  const proposalRules = await rulesOn(SOME_PROPOSAL);
  const ids = new Set([...rules, ...proposalRules].flatMap(({ ruleset_id: id }) => id ?? []));
  return Promise.all(
    [...ids].map(async (id) => {
      const { data } = await rest.repos.getRepoRuleset({ ...repo, ruleset_id: id });
      const bypass: string | undefined = data.current_user_can_bypass;
      return {
        name: data.name,
        rules: rules.filter(({ ruleset_id }) => ruleset_id === id),
        proposalRules: proposalRules.filter(({ ruleset_id }) => ruleset_id === id),
        appBypasses: bypass === undefined ? undefined : ['always', 'exempt'].includes(bypass),
      };
    }),
  );
}
