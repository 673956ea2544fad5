import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { parseNotification } from '../../src/core/detect/notification.ts';

/** Alertmanager tries again until a replica has acknowledged. A webhook that is lost stays lost. */
export function addEvents(world) {
  const { clock, random, replicas } = world;
  const later = () => random.seconds(5, 40);

  function send(what, deliver, onLoss) {
    if (world.strikes('event lost', 30, what)) return onLoss?.();
    if (world.strikes('event repeated', 30, what)) deliver(later());
    deliver(world.strikes('event reordered', 30, what) ? later() : 0);
  }

  /** The notification that ended each episode of an alert. */
  const endings = new Map();
  const episodeOf = ({ fingerprint, startsAt }) => `${fingerprint} ${startsAt}`;

  function deliverAlerts(body, delay) {
    world.alertsInFlight++;
    world.after(delay, async () => {
      world.alertsInFlight--;
      const replica = random.pick(replicas);
      if (!replica.isUp()) return deliverAlerts(body, 10 * SECOND);
      const reports = parseNotification('alertmanager', body, clock.now());
      await replica.disk.spool.append(reports);
      world.oracle.acknowledged(reports);
      world.note(replica.name, `acknowledges ${body.status} ${body.alerts[0]?.labels.alertname}`);
      replica.tell('alertsArrived');
      for (const alert of body.alerts) {
        const ending = endings.get(episodeOf(alert));
        if (alert.status === 'resolved')
          endings.set(episodeOf(alert), { ...body, alerts: [alert] });
        // A peer that lags says "firing" after the end, and then goes on to say the end too.
        else if (ending) deliverAlerts(ending, MINUTE);
      }
    });
  }
  world.deliverAlerts = deliverAlerts;
  world.every(10 * SECOND, () => {
    for (const body of world.shop.notifications())
      send(
        'alert',
        (delay) => deliverAlerts(body, delay),
        () => deliverAlerts(body, MINUTE),
      );
  });

  const watch = world.operations.onCommit;
  world.operations.onCommit = (commit) => {
    watch(commit);
    if (commit.author !== 'oncall') return;
    const webhook = () => random.pick(replicas).tell('forgeChanged');
    send('webhook', (delay) => world.after(delay, webhook));
  };
}
