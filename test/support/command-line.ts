import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';

const CLI = join(import.meta.dirname, '../../src/entry/cli.ts');
const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;

/** A list of the modules that it loads means something only of the source. */
function entryFor(env) {
  const built = env.TEST_FROM_SOURCE ? undefined : process.env.TEST_BUILT_CLI;
  return built ? [built] : ['--import', TSX, CLI];
}

/** Nothing of the person who runs the tests gets through: no kubeconfig, token or git config. */
const ISOLATED = {
  PATH: process.env.PATH,
  TMPDIR: tmpdir(),
  NO_COLOR: '1',
  KUBECONFIG: join(import.meta.dirname, 'no-kubeconfig'),
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_COUNT: '2',
  GIT_CONFIG_KEY_0: 'user.name',
  GIT_CONFIG_VALUE_0: 'oncall',
  GIT_CONFIG_KEY_1: 'user.email',
  GIT_CONFIG_VALUE_1: 'oncall@shop.example',
};

/** A folder that is removed when the test ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'pullcord-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Real git, as oncall. Gives what it printed, and rejects if it fails. */
export async function git(dir, ...args) {
  const { stdout } = await promisify(execFile)('git', ['-C', dir, ...args], { env: ISOLATED });
  return stdout.trimEnd();
}

/** One process, so that a signal reaches Pullcord itself. A command that it runs `under` must exec it. */
export function spawnPullcord(args, { cwd = tmpdir(), env = {}, under = [] } = {}) {
  const [program, ...rest] = [...under, process.execPath, ...entryFor(env), ...args];
  return spawn(program, rest, {
    cwd,
    env: { ...ISOLATED, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
}

/** Runs a command to its end. */
export async function pullcord(args, options = {}) {
  const child = spawnPullcord(args, options);
  const [stdout, stderr, [code]] = await Promise.all([
    text(child.stdout),
    text(child.stderr),
    once(child, 'close'),
  ]);
  return { code, stdout, stderr };
}

/** For a client that starts the process itself. */
export function commandFor(args) {
  return { command: process.execPath, args: ['--import', TSX, CLI, ...args], env: ISOLATED };
}

/** Gives the environment in which Node.js lists each module that it loads in `folder`/loaded. */
export function listingModules(folder) {
  const [hooks, register] = [join(folder, 'hooks.mjs'), join(folder, 'register.mjs')];
  writeFileSync(
    hooks,
    `import { appendFileSync } from 'node:fs';
    export function load(url, context, next) {
      appendFileSync(new URL('loaded', import.meta.url), url + '\\n');
      return next(url, context);
    }`,
  );
  writeFileSync(
    register,
    `import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);`,
  );
  return { NODE_OPTIONS: `--import ${pathToFileURL(register)}`, TEST_FROM_SOURCE: 'yes' };
}
