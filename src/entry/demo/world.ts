import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { SimulatedClock } from '../../adapters/simulated/clock.ts';
import type { SimulatedShop } from '../../adapters/simulated/shop.ts';
import { formatDuration, HOUR, SECOND, type Duration } from '../../core/base/time.ts';
import { parseNotification } from '../../core/detect/notification.ts';
import type { Spool } from '../../ports/spool.ts';
import type { App } from '../app.ts';

/** Pullcord beside the simulated shop, on a clock that moves only when every stage is waiting. */
interface World {
  clock: SimulatedClock;
  shop: SimulatedShop;
  spool: Spool;
  app: App;
}

/** How often the shop's alert rules are evaluated. */
const EVALUATION = 10 * SECOND;

export async function settle({ app }: Pick<World, 'app'>): Promise<void> {
  // Work in memory ends within a few turns. Past that it waits on I/O, and spinning would slow it.
  for (let turns = 0; app.busy(); turns++) await (turns < 20 ? nextTurn() : sleep(1));
}

async function tick(world: World, limit: number): Promise<void> {
  const { clock, shop, spool } = world;
  const evaluation = (Math.floor(clock.now() / EVALUATION) + 1) * EVALUATION;
  clock.advanceTo(Math.min(clock.nextWake() ?? Infinity, evaluation, limit));
  for (const body of clock.now() === evaluation ? shop.notifications() : []) {
    await spool.append(parseNotification('alertmanager', body, clock.now()));
    world.app.alertsArrived();
  }
  await settle(world);
}

export async function pass(world: World, duration: Duration): Promise<void> {
  const end = world.clock.now() + duration;
  await settle(world);
  while (world.clock.now() < end) await tick(world, end);
}

/** Lets time pass until `find` finds something. */
export async function until<T>(
  world: World,
  find: () => Promise<T | undefined | false>,
  timeout: Duration = HOUR,
): Promise<T> {
  const end = world.clock.now() + timeout;
  await settle(world);
  while (world.clock.now() < end) {
    const found = await find();
    if (found !== undefined && found !== false) return found;
    await tick(world, end);
  }
  const stalled = world.app.stalled().map(({ controller, reason }) => `\n${controller}: ${reason}`);
  throw new Error(
    `Nothing came of it in ${formatDuration(timeout)} of simulated time.${stalled.join('')}`,
  );
}
