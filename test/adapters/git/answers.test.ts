import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { errorFor } from '../../../src/adapters/git/send-pack.ts';
import { pauseForToken } from '../../../src/adapters/git/smart-http.ts';
import { openClone } from '../../../src/adapters/git/clone.ts';
import { Refusal, UserError } from '../../../src/core/base/errors.ts';
import { scratch } from '../../support/command-line.ts';
import { startGitHub } from '../../support/github/index.ts';
import { commitFiles } from '../../support/world.ts';

const RULES = 'push declined due to repository rule violations';
const WORKFLOW_TIMEOUT = 'Unable to determine if workflow can be created or updated due to timeout';

it.each([
  [RULES, '- Changes must be made through a pull request.'],
  [
    RULES,
    'GH013: Repository rule violations found for refs/heads/timeout.\n- Required status check "timeout" is expected.',
  ],
  ['protected branch hook declined', 'error: GH006: Protected branch update failed'],
  ['refusing to allow a GitHub App to create or update workflow `timeout.yml`', ''],
  ['pre-receive hook declined', 'error: Not allowed to push to protected branch timeout'],
  ['non-fast-forward', 'error: denying non-fast-forward'],
  ['deny updating a hidden ref', ''],
])('takes "%s" for a rule: %s', (reason, detail) => {
  expect(errorFor('ref', { reason, detail })).toBeInstanceOf(Refusal);
});

it.each([
  ['failure', 'fatal error in commit_refs'],
  ['Internal Server Error', ''],
  ['failed to update ref', "error: cannot lock ref 'refs/heads/main'"],
  ['missing necessary objects', ''],
  [`${WORKFLOW_TIMEOUT}; \`workflows\` scope may be required.`, ''],
  [RULES, `- ${WORKFLOW_TIMEOUT}`],
  ['pre-receive hook declined', 'error: Internal Server Error'],
  ['a reason never seen before', ''],
])('takes "%s" for something that may pass: %s', (reason, detail) => {
  expect(errorFor('ref', { reason, detail })).not.toBeInstanceOf(Refusal);
});

it('quotes a hook as one short line of plain text', () => {
  const detail = `\x1b[31mno\r\n\n${'x'.repeat(5000)}`;
  const { message } = errorFor('refs/heads/main', { reason: 'hook declined', detail });
  expect(message).toMatch(/^The forge refused .*hook declined; \[31mno; x{500,600}\)\.$/);
});

it('waits for a new token for just as long as it may lag, and for no other failure', () => {
  const pauses = [];
  for (let age = 0, pause; (pause = pauseForToken(404, age, 15_000)); age += pause)
    pauses.push(pause);
  expect(pauses).toEqual([100, 100, 200, 400, 800, 1600, 3000, 3000, 3000, 2800]);
  expect([401, 403, 500].map((status) => pauseForToken(status, 0, 15_000))).toEqual([
    100,
    100,
    undefined,
  ]);
});

describe('GitHub, when it is unwell', () => {
  let github, repo, token;
  const clone = (tokenLag) =>
    openClone(join(scratch(), 'clone.git'), {
      url: repo.url,
      branch: 'main',
      token: async () => token,
      tokenLag,
    });
  beforeAll(async () => {
    github = await startGitHub();
    repo = await github.createRepository('acme/ops', { files: { start: '' } });
  });
  beforeEach(() => {
    github.tokenLagRequests = 2;
    token = github.installationToken();
  });
  afterAll(() => github.close());

  it('declines a push with no rule behind it, which shows why and works the next time', async () => {
    const repository = await clone();
    github.unwellPushes = [{}];
    const error = await commitFiles(repository, { a: '1' }).catch((thrown) => thrown);
    expect(error).not.toBeInstanceOf(Refusal);
    expect(error.message).toContain('(failure; fatal error in commit_refs)');
    await commitFiles(repository, { a: '1' });
    expect(await repo.read('a')).toBe('1');
  });

  it('does not know a token at first, nor the one that replaces it', async () => {
    const [repository, asked] = [await clone(), github.requests.length];
    await repository.fetch(repository.main);
    token = github.installationToken();
    await commitFiles(repository, { b: '1' });
    expect(github.requests.slice(asked).filter(({ status }) => status === 404)).toHaveLength(4);
  });

  it('has revoked a token, for which another is asked once', async () => {
    const asked = [];
    const open = (renewed) =>
      openClone(join(scratch(), 'clone.git'), {
        url: repo.url,
        branch: 'main',
        tokenLag: 0,
        token: async (refused) => (asked.push(refused), refused ? renewed : 'revoked'),
      });
    github.tokenLagRequests = 0;
    await expect((await open('also revoked')).fetch('refs/heads/main')).rejects.toThrow('HTTP 401');
    expect(asked).toEqual([undefined, 'revoked']);
    expect(await (await open(token)).fetch('refs/heads/main')).toBe(repo.branches.get('main'));
  });

  it('does not know a token for longer, which ends no start', async () => {
    const repository = await clone(0);
    const error = await repository.fetch(repository.main).catch((thrown) => thrown);
    expect(error.message).toContain('was not found');
    expect(error).not.toBeInstanceOf(UserError);
  });
});
