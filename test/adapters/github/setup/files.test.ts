import { expect, it } from 'vitest';
import { checkOwners } from '../../../../src/adapters/github/setup/codeowners.ts';
import {
  checkWorkflow,
  governanceWorkflow,
} from '../../../../src/adapters/github/setup/workflow.ts';
import { faults } from '../../../support/operator.ts';

it.each(['action', 'app'])(
  "fails a workflow that runs the unrelated owner's code, with checks by the %s",
  async (checks) => {
    const text = governanceWorkflow('acme/x@v1').replace('acme/x', 'pullcord/pullcord');
    const config = { settings: { pullRequests: { checks } } };
    expect(faults(await checkWorkflow(async () => text, config))).toEqual([
      expect.stringMatching(/^fail.*runs pullcord\/pullcord@v1, whose owner is unrelated/),
    ]);
  },
);

it('fails a workflow in which no job uses the Action', async () => {
  const using = async (action) =>
    faults(await checkWorkflow(async () => governanceWorkflow(action)));
  expect(await using('acme/pullcord@v1')).toEqual([]);
  expect(await using('actions/checkout@v5')).toEqual([expect.stringMatching(/^fail .*No job/)]);
});

it.each([
  ['* @acme/sre', false],
  ['/docs/ @acme/writers\r\n*.yaml @acme/sre\r\n.github @acme/sre\r\n', false],
  ['/docs/ @acme/writers', true],
  ['* @acme/sre\n/policies/ # @acme/sre', true],
  ['/* @acme/sre', true],
])('sees whether %j leaves policies/ with no owner', async (text, unowned) => {
  const read = async (path) => (path === 'CODEOWNERS' ? text : undefined);
  expect(
    faults(await checkOwners(read))
      .join()
      .includes('policies/'),
  ).toBe(unowned);
});
