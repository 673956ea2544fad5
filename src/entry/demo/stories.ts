import type { Git } from '../../adapters/git/command.ts';
import { shopRef, type ShopService } from '../../adapters/simulated/shop.ts';
import { close, merge } from '../../commands/review.ts';
import type { CommandContext } from '../../commands/shared/context.ts';
import { describePull, findPull } from '../../commands/show.ts';
import { recordPath } from '../../core/api/v1/paths.ts';
import { MINUTE } from '../../core/base/time.ts';
import type { Attempt, Incident } from '../../core/incident/fold.ts';
import { progressOf } from '../../present/progress.ts';
import { statusOf } from '../../present/status.ts';
import { sentence } from '../../present/style.ts';
import { findOpenIncident } from '../../store/find.ts';
import { pass, until, type World } from './world.ts';

export interface Stage {
  world: World;
  context: CommandContext;
  /** Real git, in the operator's clone. */
  git: Git;
  say: (text: string) => void;
  confirm: (question: string) => Promise<boolean>;
}

async function reread({ world }: Stage, { path }: Incident): Promise<Incident | undefined> {
  return world.app.records.latest.incident(path);
}

function incidentOn({ world }: Stage, service: ShopService): Promise<Incident> {
  return until(world, () => findOpenIncident(world.app.records.latest, service));
}

function attemptWhere(
  stage: Stage,
  incident: Incident,
  test: (attempt: Attempt) => unknown,
): Promise<Attempt> {
  return until(stage.world, async () => (await reread(stage, incident))?.attempts.find(test));
}

async function sayCluster({ world, say }: Stage, service: ShopService): Promise<void> {
  const { spec } = (await world.shop.cluster.get(shopRef(service))) ?? {};
  say(
    `The cluster now runs ${spec?.replicas ?? 0} × ${spec?.template.spec.containers[0]?.image ?? service}.`,
  );
}

/** Shows the pull request, and merges or closes it as the operator says. Returns how it ended. */
async function review(stage: Stage, incident: Incident, evidence: boolean): Promise<Attempt> {
  const { world, context, say } = stage;
  const offer = await until(world, async () => {
    await context.records.sync();
    const found = await findPull(context, incident.id);
    return found.pull && found;
  });
  say(await describePull(context, offer, { evidence }));
  await pass(world, MINUTE);
  await context.records.sync();
  const merging = await stage.confirm(`Merge pull request ${offer.pull.number}?`);
  await (merging ? merge : close)(context, String(offer.pull.number));
  world.app.forgeChanged();

  const attempt = await attemptWhere(stage, incident, ({ outcome }) => outcome);
  say(progressOf(attempt, context.style) ?? '');
  return attempt;
}

async function badDeploy(stage: Stage): Promise<void> {
  stage.say('cart 1.1.0 is released, and fails many of its requests.');
  stage.world.shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' });
  await review(stage, await incidentOn(stage, 'cart'), true);
  await sayCluster(stage, 'cart');
}

async function overload(stage: Stage): Promise<void> {
  const { world, git, say, context } = stage;
  say('A sale starts, and catalog gets more traffic than its two replicas can take.');
  world.shop.setLoad('catalog', 2.4);
  const incident = await incidentOn(stage, 'catalog');
  const attempt = await review(stage, incident, false);
  await sayCluster(stage, 'catalog');
  world.shop.setLoad('catalog', 0.8);
  if (!attempt.execution) return;

  await pass(world, 5 * MINUTE);
  await git('pull', '--ff-only');
  const commit = await git('log', '-1', '--format=%h', '--', recordPath(attempt, 'proposal'));
  say(
    `The sale ends, and the operator gives the capacity back:\n\n  ${context.style.code(`git revert ${commit} && git push`)}`,
  );
  await git('revert', '--no-edit', commit);
  await git('push');
  const { undo } = await attemptWhere(stage, incident, (found) => found.undo);
  say(
    `${context.style.strong(`${undo?.result === 'undone' ? 'Undone' : 'Not undone'}:`)} ${context.style.text(sentence(undo?.reason ?? ''))}`,
  );
  await sayCluster(stage, 'catalog');
}

async function uselessFix(stage: Stage): Promise<void> {
  stage.say(
    'search looks overloaded. In truth it is waiting on a lock, which more replicas cannot help.',
  );
  stage.world.shop.lockContention('search');
  await review(stage, await incidentOn(stage, 'search'), false);
  await sayCluster(stage, 'search');
}

async function weakEvidence(stage: Stage): Promise<void> {
  const { world, say, context } = stage;
  say('payments starts failing because of a provider outside the cluster. Nothing was deployed.');
  world.shop.breakOutside('payments');
  const opened = await incidentOn(stage, 'payments');
  await attemptWhere(stage, opened, ({ diagnosis }) => diagnosis);
  say(context.style.strong(sentence(statusOf((await reread(stage, opened)) ?? opened, undefined))));
  say('There is no pull request. The incident stays open for a person, with the evidence.');
}

export const STORIES = [
  { title: 'A bad deploy is rolled back', tell: badDeploy },
  { title: 'An overload is scaled, then reverted with git', tell: overload },
  { title: 'A fix does not help, and is undone by itself', tell: uselessFix },
  { title: 'Weak evidence is declined', tell: weakEvidence },
];
