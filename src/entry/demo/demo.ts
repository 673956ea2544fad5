import { mkdtemp, readdir } from 'node:fs/promises';
import { devNull, tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { createBareRepository } from '../../adapters/git/bare.ts';
import { gitIn, type Git } from '../../adapters/git/command.ts';
import { localForge } from '../../adapters/local/forge.ts';
import { journalInMemory } from '../../adapters/memory/journal.ts';
import { stateInMemory } from '../../adapters/memory/local-state.ts';
import { memorySpool } from '../../adapters/memory/spool.ts';
import { httpNotifier } from '../../adapters/notify/http.ts';
import { SimulatedClock } from '../../adapters/simulated/clock.ts';
import { DemoShop } from '../../adapters/simulated/demo-shop.ts';
import { shopRef } from '../../adapters/simulated/shop.ts';
import { gitIdentity } from '../../adapters/system/working-folder.ts';
import { tellStories, type Demo } from '../../commands/demo.ts';
import { PACKAGE_ROOT } from '../../commands/package.ts';
import { readConfigFiles } from '../../commands/validate.ts';
import { Budget, UNLIMITED } from '../../core/base/budget.ts';
import { UserError } from '../../core/base/errors.ts';
import { HOUR, MINUTE, SECOND, toInstant } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Repository } from '../../ports/repository.ts';
import type { Style } from '../../present/style.ts';
import { changeTree } from '../../store/git/tree.ts';
import { Records } from '../../store/records.ts';
import { startApp } from '../app.ts';
import { pass, until } from './world.ts';

const OPERATOR = { id: 'operator@shop.example', login: 'operator', bot: false };

/** Keeps the person's own git config, with its hooks and signing keys, out of the demo. */
function operatorsGit(dir: string, clock: Clock): Git {
  return (...args) => {
    const date = toInstant(clock.now());
    const dates = { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    const noConfig = { GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' };
    return gitIn(dir, { ...gitIdentity(OPERATOR), ...dates, ...noConfig })(...args);
  };
}

async function commitShop(repository: Repository, clock: Clock): Promise<void> {
  const files = Object.fromEntries(await readConfigFiles(join(PACKAGE_ROOT, 'demo')));
  const commit = await repository.writeCommit({
    tree: await changeTree(repository, undefined, files),
    parents: [],
    message: 'Describe the shop, its catalog and its policy\n',
    author: { name: OPERATOR.login, email: OPERATOR.id },
    at: clock.now(),
  });
  await repository.push(repository.main, undefined, commit);
}

async function assertEmpty(dir: string): Promise<void> {
  const entries = await readdir(dir).catch((error: unknown) =>
    (error as NodeJS.ErrnoException).code === 'ENOENT' ? [] : [dir],
  );
  if (entries.length > 0)
    throw new UserError(`${dir} exists and is not an empty folder. Name a new one for --dir.`);
}

interface DemoOptions extends Pick<Demo, 'say' | 'confirm'> {
  style: Style;
  dir?: string;
}

/** Runs the production stages. Only the cluster, its signals and the clock are simulated. */
export async function demo({ dir, style, say, confirm }: DemoOptions): Promise<void> {
  if (dir !== undefined) await assertEmpty(dir);
  const home = await mkdtemp(join(tmpdir(), 'pullcord-demo-'));
  const [origin, clone] = [join(home, 'origin.git'), resolve(dir ?? join(home, 'ops'))];
  // Started in the past, so that no commit is dated in the future.
  const clock = new SimulatedClock(Math.floor(Date.now() / MINUTE) * MINUTE - 2 * HOUR);
  const repository = await createBareRepository(origin);
  await commitShop(repository, clock);
  await operatorsGit(home, clock)('clone', '--no-local', origin, clone);

  const [shop, spool] = [new DemoShop(clock), memorySpool()];
  const ignore = (): void => undefined;
  const app = await startApp({
    environment: 'production',
    repository,
    forge: localForge(repository, clock),
    manifests: { open: () => Promise.resolve({ repository }) },
    pushes: UNLIMITED,
    pollInterval: 30 * SECOND,
    cluster: shop.cluster,
    telemetry: shop.telemetry,
    journal: journalInMemory(shop.cluster),
    spool,
    state: stateInMemory(),
    // The shop's config has no routes, so nothing is ever sent.
    notifier: httpNotifier(() => undefined),
    clock,
    log: {
      info: ignore,
      warn: ignore,
      error: (fields, message) => say(`${message}: ${JSON.stringify(fields)}`),
    },
  });
  const world = { clock, shop, spool, app };
  const records = await Records.open(repository, clock, new Budget(UNLIMITED));
  const forge = localForge(repository, clock, OPERATOR);
  const cluster = (): Promise<typeof shop.cluster> => Promise.resolve(shop.cluster);
  const context = { records, forge, clock, operator: OPERATOR, cluster, style };
  const git = operatorsGit(clone, clock);

  await tellStories({
    shop,
    app,
    context,
    git,
    say,
    confirm,
    pass: (duration) => pass(world, duration),
    until: (find) => until(world, find),
    async running(service) {
      const { spec } = (await shop.cluster.get(shopRef(service))) ?? {};
      return `${spec?.replicas ?? 0} × ${spec?.template.spec.containers[0]?.image ?? service}`;
    },
  });
  await app.stop();

  await git('pull', '--ff-only');
  say(style.strong('━━━ The audit trail: git log --oneline --reverse ━━━'));
  say(await git('log', '--oneline', '--reverse'));
  say(`The repository is at ${clone}`);
}
