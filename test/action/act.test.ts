import { execFile } from 'node:child_process';
import { cp, mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, it } from 'vitest';
import { governanceWorkflow, WORKFLOW_PATH } from '../../src/adapters/github/setup/workflow.ts';
import { PACKAGE_ROOT } from '../../src/commands/package.ts';
import { githubWorld } from '../support/github-world.ts';
import { scratchFolder, statesOf } from '../support/job.ts';

const ACTION = 'acme/pullcord@v1';
const exec = promisify(execFile);

async function run(program, args, cwd) {
  // Otherwise act asks its makers' server for notices.
  const options = { cwd, env: { ...process.env, ACT_DISABLE_VERSION_CHECK: '1' } };
  const { code = 0, stdout, stderr } = await exec(program, args, options).catch((error) => error);
  return { code, output: stdout + stderr };
}

beforeAll(async () => {
  for (const program of ['act', 'actionlint']) {
    if ((await run(program, ['--version'])).code !== 0)
      throw new Error(`These tests need ${program} on the PATH. Install it first.`);
  }
});

async function folderWithWorkflow() {
  const dir = await scratchFolder();
  await mkdir(dirname(join(dir, WORKFLOW_PATH)), { recursive: true });
  await writeFile(join(dir, WORKFLOW_PATH), governanceWorkflow(ACTION));
  return dir;
}

/** What a runner downloads: the repository's files, with no node_modules and no bundle. */
async function exportAction() {
  const dir = await scratchFolder();
  const listing = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const { stdout } = await exec('git', listing, { cwd: PACKAGE_ROOT });
  for (const path of stdout.split('\0').filter(Boolean))
    await cp(join(PACKAGE_ROOT, path), join(dir, path));
  return dir;
}

/** A fix's pull request, made now since the Action reads the real clock, that has no status yet. */
async function openFix() {
  const world = await githubWorld({ start: Date.now() });
  const { number, head } = await world.overload();
  await world.stop();
  const { github, repo } = world;
  const commit = await repo.commit('oncall', head.ref, {}, { message: 'Nudge' });

  async function act(action, event) {
    const [dir, cache] = [await folderWithWorkflow(), await scratchFolder()];
    await writeFile(join(dir, 'event.json'), JSON.stringify(repo.eventPayload(number, { event })));
    const options = [
      ['--eventpath', 'event.json'],
      ['--platform', 'ubuntu-latest=-self-hosted'],
      ['--container-daemon-socket', '-'],
      ['--no-cache-server', '--action-offline-mode'],
      ['--action-cache-path', cache],
      ['--local-repository', `${ACTION}=${action}`],
      ['--secret', `GITHUB_TOKEN=${repo.actionsToken()}`],
      ['--env', `GITHUB_SERVER_URL=${github.url}`],
      ['--env', `GITHUB_API_URL=${github.apiUrl}`],
      ['--env', `GITHUB_REPOSITORY=${repo.fullName}`],
    ];
    const { code, output } = await run('act', [event, ...options.flat()], dir);
    return { result: [code, ...statesOf(repo, commit)], output };
  }
  return { act, approve: () => repo.review(number, 'reviewer') };
}

describe('the generated workflow and action.yml, under act', () => {
  it('is pending, then green after an approval, then red when the Action cannot build', async () => {
    const [{ act, approve }, action] = await Promise.all([openFix(), exportAction()]);

    expect(await readdir(action)).not.toContain('bundle');
    expect(await readdir(action)).not.toContain('node_modules');
    const built = await act(action, 'pull_request_target');
    expect(built.result, built.output).toEqual([0, 'success', 'pending']);

    // From here on a build fails, so only the bundle can answer.
    await writeFile(join(action, 'package-lock.json'), '');
    const tagged = await scratchFolder();
    await cp(action, tagged, { recursive: true });
    await exec('npm', ['run', 'bundle'], { cwd: PACKAGE_ROOT });
    await cp(join(PACKAGE_ROOT, 'bundle'), join(tagged, 'bundle'), { recursive: true });
    approve();
    const bundled = await act(tagged, 'pull_request_review');
    expect(bundled.result, bundled.output).toEqual([0, 'success', 'success']);

    const broken = await act(action, 'pull_request_target');
    expect(broken.result, broken.output).toEqual([1, 'failure', 'failure']);
  });
});

describe('actionlint', () => {
  it("finds nothing in the generated workflow, or in this repository's", async () => {
    const folder = dirname(WORKFLOW_PATH);
    const own = (await readdir(join(PACKAGE_ROOT, folder))).map((name) => join(folder, name));
    const generated = join(await folderWithWorkflow(), WORKFLOW_PATH);
    expect(await run('actionlint', [generated, ...own], PACKAGE_ROOT)).toEqual({
      code: 0,
      output: '',
    });
  });
});
