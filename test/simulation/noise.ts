import { SimulatedAlertmanager } from '../../src/adapters/simulated/alertmanager.ts';
import { DAY, HOUR, MINUTE } from '../../src/core/base/time.ts';
import { bystanderOf, NOISE } from './rules.ts';

export const ENDLESS = 'alert that never ends';

/** How long each has fired when the run begins. The last is still a problem of its own when it ends. */
const AGES = [
  ['info', 45 * DAY],
  ['info', 58 * MINUTE],
  ['warning', 2 * DAY],
  ['critical', 8 * DAY],
  ['warning', 3 * HOUR],
];

/** An alert that fired before the run, and outlasts it. Alertmanager repeats it now and then. */
export function addNoise(world) {
  const { clock, random, shop, services } = world;
  const [severity, age] = random.pick(AGES);
  const service = random.chance(0.8) ? services[0] : bystanderOf(world);
  const labels = { alertname: NOISE, severity, namespace: 'shop', deployment: service };
  shop.endless = [{ labels, summary: 'Its certificate expires within a year.' }];

  let earlier = age;
  shop.alertmanager = new SimulatedAlertmanager({ now: () => clock.now() - earlier });
  const [body] = shop.alertmanager.notify(shop.endless);
  earlier = 0;
  world.noise = { holdsOpen: age === 3 * HOUR };
  world.happens(ENDLESS, `${severity} on ${service}, for ${age / MINUTE} minutes`);
  world.deliverAlerts(body, random.pick([0, 0, random.seconds(0, 120)]));
  world.every(random.seconds(100, 300), () => world.deliverAlerts(body, 0));
}
