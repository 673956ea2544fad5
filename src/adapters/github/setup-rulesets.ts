import type { RulesetInForce } from '../../commands/doctor/rulesets.ts';
import type { PresentRuleset, Rule, Ruleset } from '../../commands/github-needs.ts';
import { branchOf } from '../../core/api/v1/paths.ts';
import { messageOf } from '../../core/base/errors.ts';
import { defaultBranch, where, type Client } from './client.ts';
import { PAGE, statusOf } from './rate-limit.ts';

/** GitHub gives the rules for a branch's name, whether or not there is such a branch. */
const SOME_PROPOSAL = branchOf({ path: 'incidents/2000/01/01/service-000000/1' });

/** Only the wording tells a plan without rulesets from a token without rights. An old server has no such route. */
function absentOnPlan(error: unknown): undefined {
  const status = statusOf(error);
  if (status === 404 || (status === 403 && /upgrade to github/i.test(messageOf(error))))
    return undefined;
  throw error;
}

/** `client` is the App's, since GitHub tells each caller only whether it may bypass. Undefined on a plan without rulesets. */
export async function readRulesets(client: Client): Promise<RulesetInForce[] | undefined> {
  const { paginate, rest } = client.octokit;
  const rulesOn = (branch: string): Promise<(Rule & { ruleset_id?: number })[]> =>
    paginate(rest.repos.getBranchRules, { ...where(client), branch, ...PAGE });
  const rules = await rulesOn(await defaultBranch(client)).catch(absentOnPlan);
  if (!rules) return undefined;
  const proposalRules = await rulesOn(SOME_PROPOSAL);
  const ids = new Set([...rules, ...proposalRules].flatMap(({ ruleset_id: id }) => id ?? []));
  return Promise.all(
    [...ids].map(async (id) => {
      const { data } = await rest.repos.getRepoRuleset({ ...where(client), ruleset_id: id });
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

/** `client` is an admin's. `plan` is given the repository's own rulesets, by name. */
export async function ensureRulesets(
  client: Client,
  plan: (present: Map<string, PresentRuleset>) => Ruleset[],
): Promise<void> {
  const { paginate, request, rest } = client.octokit;
  const repository = where(client);
  const present = await paginate(rest.repos.getRepoRulesets, {
    ...repository,
    includes_parents: false,
  });
  const byName = new Map<string, PresentRuleset>();
  for (const { id, name } of present) {
    const { data } = await rest.repos.getRepoRuleset({ ...repository, ruleset_id: id });
    byName.set(name, { rules: data.rules ?? [], branches: data.conditions?.ref_name ?? {} });
  }

  for (const ruleset of plan(byName)) {
    const id = present.find(({ name }) => name === ruleset.name)?.id;
    // Untyped, since rules that someone else added are passed back whatever they are.
    const route =
      id === undefined
        ? 'POST /repos/{owner}/{repo}/rulesets'
        : `PUT /repos/{owner}/{repo}/rulesets/${id}`;
    await request(route, { ...repository, ...ruleset });
  }
}
