import { expect, it } from 'vitest';
import { tokenClient } from '../../../../src/adapters/github/client.ts';
import { checkRepository } from '../../../../src/adapters/github/setup/check-repository.ts';
import {
  judgeRulesets,
  readRulesets,
} from '../../../../src/adapters/github/setup/check-rulesets.ts';
import { requiredRulesets } from '../../../../src/adapters/github/setup/rulesets.ts';
import { loadConfig } from '../../../../src/core/config/load.ts';
import { githubForgeWorld } from '../../../support/github-forge.ts';
import { faults } from '../../../support/operator.ts';
import { commitFiles, shopFiles } from '../../../support/world.ts';

async function repositoryWorld() {
  const world = await githubForgeWorld();
  const { github, client, clock } = world;
  const examine = async (login) => {
    const person = tokenClient(client.address, login ? github.tokenFor(login) : '', { clock });
    return faults(await checkRepository({ app: client, appId: github.app.id, person }));
  };
  return { ...world, examine };
}

it("fails classic protection exactly when it refuses the App's push", async () => {
  const { repo, repository, examine } = await repositoryWorld();
  for (const [protection, obstacle] of [
    [{ pulls: {} }, 'requires a pull request'],
    [{ pulls: { app: true }, checks: ['lint'] }, 'requires status checks'],
    [{ restricted: {} }, 'restricts who can push'],
    [{ signed: true }, 'requires signed commits'],
    [{ locked: true }, 'locks the branch'],
  ]) {
    repo.configure({ protection });
    expect(await examine('admin')).toEqual([expect.stringMatching(`^fail .*: it ${obstacle}.$`)]);
    await expect(commitFiles(repository, { record: '' })).rejects.toThrow('refused');
  }
  repo.configure({ protection: { pulls: { app: true }, restricted: { app: true } } });
  expect(await examine('admin')).toEqual([]);
  expect(await commitFiles(repository, { record: '' })).toBe(repo.branches.get('main'));
});

it('passes no classic protection that it cannot read, and names what is turned off', async () => {
  const { repo, examine } = await repositoryWorld();
  repo.addRuleset({ rules: [{ type: 'deletion' }] });
  expect(await examine()).toEqual([]);
  repo.configure({ protection: { pulls: {} } });
  for (const login of [undefined, 'oncall'])
    expect(await examine(login)).toEqual([expect.stringMatching(/^fail .*only an admin can see/)]);

  repo.configure({ protection: undefined, archived: true, hasPulls: false, hasIssues: false });
  expect(await examine()).toEqual([
    expect.stringContaining('fail repository: It is archived'),
    expect.stringContaining('fail repository: Pull requests are turned off'),
    expect.stringContaining('fail repository: Issues are turned off'),
  ]);
});

const configWith = (changes) => loadConfig(new Map(Object.entries(shopFiles(changes)))).config;

it("names each other ruleset that is in the App's way", async () => {
  const { github, repo, client } = await githubForgeWorld();
  const config = configWith();
  for (const ruleset of requiredRulesets(config, github.app.id)) repo.addRuleset(ruleset);
  const everywhere = { ref_name: { include: ['~ALL'], exclude: [] } };
  const parameters = { operator: 'starts_with', pattern: 'fix' };
  repo.addRuleset({
    name: 'tidy',
    rules: [{ type: 'required_linear_history' }, { type: 'creation' }],
  });
  repo.addRuleset({ name: 'licences', rules: [{ type: 'license_compliance_scanning' }] });
  repo.addRuleset({ name: 'wording', rules: [{ type: 'commit_message_pattern', parameters }] });
  repo.addRuleset({ name: 'closed', conditions: everywhere, rules: [{ type: 'creation' }] });
  expect(faults(judgeRulesets(await readRulesets(client), config, github.app.id))).toEqual([
    'fail rulesets: licences stops the App from pushing its records.',
    'warn rulesets: wording has a pattern that can stop the App from pushing its records.',
    "fail rulesets: closed stops the App from making a proposal's branch.",
  ]);
});

it.each([
  ['the Action', {}, []],
  ['the App', { settings: { pullRequests: { checks: 'app' } } }, [/App does not answer/]],
  ['teams', { policy: { breakGlass: { teams: ['acme/sre'] } } }, [/cannot count the approval/]],
])('judges a merge queue whose checks depend on %s', (_who, changes, expected) => {
  const config = configWith(changes);
  const [review, history] = requiredRulesets(config, 7);
  const inForce = [
    { ...review, rules: [...review.rules, { type: 'merge_queue' }], appBypasses: true },
    { ...history, appBypasses: false },
  ].map((ruleset) => ({ ...ruleset, proposalRules: [] }));
  expect(faults(judgeRulesets(inForce, config, 7))).toEqual(
    expected.map((pattern) => expect.stringMatching(pattern)),
  );
});
