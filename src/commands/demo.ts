import { recordPath } from '../core/api/v1/paths.ts';
import { MINUTE, type Duration, type Time } from '../core/base/time.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { progressOf } from '../present/progress.ts';
import { standingOf } from '../present/standing.ts';
import { sentence } from '../present/style.ts';
import { findOpenIncident } from '../store/find.ts';
import type { Records } from '../store/records.ts';
import { close, merge } from './review.ts';
import type { CommandContext } from './shared/context.ts';
import { describePull, findPull } from './show.ts';

type Service = 'cart' | 'catalog' | 'checkout' | 'payments' | 'search';

/** Pullcord beside a simulated shop, and an operator. */
export interface Demo {
  shop: {
    release(service: Service, image: string, options: { defect: 'errors' }): void;
    setTaxMode(mode: string): void;
    taxMode(): Promise<string | undefined>;
    setLoad(service: Service, replicasWorthOfWork: number): void;
    lockContention(service: Service): void;
    breakProvider(at: Time): void;
  };
  /** The replicas and the image that the cluster has for a service. */
  running: (service: Service) => Promise<string>;
  app: { records: Records; forgeChanged(): void };
  pass: (duration: Duration) => Promise<void>;
  /** Lets time pass until `find` finds something. */
  until: <T>(find: () => Promise<T | undefined>) => Promise<T>;
  context: CommandContext;
  /** Real git, in the operator's clone. */
  git: (...args: string[]) => Promise<string>;
  say: (text: string) => void;
  confirm: (question: string) => Promise<boolean>;
}

function incidentOn({ app, until }: Demo, service: Service): Promise<Incident> {
  return until(() => findOpenIncident(app.records.latest, service));
}

function attemptWhere(
  { app, until }: Demo,
  { path }: Incident,
  test: (attempt: Attempt) => unknown,
): Promise<Attempt> {
  return until(async () => (await app.records.latest.incident(path))?.attempts.find(test));
}

async function sayCluster({ running, say }: Demo, service: Service): Promise<void> {
  say(`The cluster now runs ${await running(service)}.`);
}

/** Shows the pull request, and merges or closes it as the operator says. Returns how it ended. */
async function review(demo: Demo, incident: Incident, evidence: boolean): Promise<Attempt> {
  const { app, context, say, pass, until } = demo;
  const opened = await until(async () => {
    await context.records.sync();
    const found = await findPull(context, incident.id);
    return found.pull && found;
  });
  say(await describePull(context, opened, { evidence }));
  await pass(MINUTE);
  await context.records.sync();
  const merging = await demo.confirm(`Merge pull request ${opened.pull.number}?`);
  await (merging ? merge : close)(context, String(opened.pull.number));
  app.forgeChanged();

  const attempt = await attemptWhere(demo, incident, ({ outcome }) => outcome);
  say(progressOf(attempt, context.style) ?? '');
  return attempt;
}

async function badDeploy(demo: Demo): Promise<void> {
  demo.say('cart 1.1.0 is released, and fails many of its requests.');
  demo.shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' });
  await review(demo, await incidentOn(demo, 'cart'), true);
  await sayCluster(demo, 'cart');
}

async function badSetting(demo: Demo): Promise<void> {
  const { shop, say } = demo;
  say("Somebody edits checkout's ConfigMap, and mistypes a value. Nothing is deployed.");
  shop.setTaxMode('exclusve');
  await review(demo, await incidentOn(demo, 'checkout'), false);
  say(`The ConfigMap now has the tax mode ${await shop.taxMode()}.`);
}

async function overload(demo: Demo): Promise<void> {
  const { shop, git, say, pass } = demo;
  const { style } = demo.context;
  say('A sale starts, and catalog gets more traffic than its two replicas can take.');
  shop.setLoad('catalog', 2.4);
  const incident = await incidentOn(demo, 'catalog');
  const attempt = await review(demo, incident, false);
  await sayCluster(demo, 'catalog');
  shop.setLoad('catalog', 0.8);
  if (!attempt.execution) return;

  await pass(5 * MINUTE);
  await git('pull', '--ff-only');
  const commit = await git('log', '-1', '--format=%h', '--', recordPath(attempt, 'proposal'));
  say('The sale ends, and the operator gives the capacity back:');
  say(`  ${style.code(`git revert ${commit} && git push`)}`);
  await git('revert', '--no-edit', commit);
  await git('push');
  const { undo } = await attemptWhere(demo, incident, (found) => found.undo);
  const result = undo?.result === 'undone' ? 'Undone:' : 'Not undone:';
  say(`${style.strong(result)} ${style.text(sentence(undo?.reason ?? ''))}`);
  await sayCluster(demo, 'catalog');
}

async function uselessFix(demo: Demo): Promise<void> {
  demo.say(
    'search looks overloaded. In truth it is waiting on a lock, which more replicas cannot help.',
  );
  demo.shop.lockContention('search');
  await review(demo, await incidentOn(demo, 'search'), false);
  await sayCluster(demo, 'search');
}

async function failingProvider(demo: Demo): Promise<void> {
  const { app, shop, say, context } = demo;
  say('payments starts failing because of a provider outside the cluster. Nothing was deployed.');
  shop.breakProvider(context.clock.now());
  const opened = await incidentOn(demo, 'payments');
  await attemptWhere(demo, opened, ({ diagnosis }) => diagnosis);
  const diagnosed = (await app.records.latest.incident(opened.path)) ?? opened;
  say(context.style.strong(sentence(standingOf(diagnosed, context.clock.now()))));
  say('There is no pull request. The incident stays open for a person, with the evidence.');
}

const STORIES = [
  { title: 'A bad deploy is rolled back', tell: badDeploy },
  { title: 'A bad ConfigMap edit is found and restored', tell: badSetting },
  { title: 'An overload is scaled, then reverted with git', tell: overload },
  { title: 'A fix does not help, and is undone by itself', tell: uselessFix },
  { title: 'A failure outside the cluster is named, and left alone', tell: failingProvider },
];

export async function tellStories(demo: Demo): Promise<void> {
  const { say } = demo;
  const { style } = demo.context;
  say(
    `${style.strong('Pullcord demo.')} The cluster, its alerts and the clock are simulated. The git repository and the code are real.`,
  );
  for (const [index, { title, tell }] of STORIES.entries()) {
    await demo.pass(3 * MINUTE);
    say(style.strong(`━━━ ${index + 1} of ${STORIES.length}: ${title} ━━━`));
    await tell(demo);
  }
}
