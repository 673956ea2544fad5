import { parse } from 'yaml';
import { MINUTE, SECOND, toInstant } from '../../src/core/base/time.ts';

// What all replicas may spend together, however often one takes over from another.

export const PUSHES = { perMinute: 12, burst: 8, reserve: 2 };

/** One investigation spends it, since the model here never gives a usable reply. */
export const MODEL_STEPS = 3;

export const FLOOD = 'flood of alerts';
export const TAKEOVER = "takeover with the model's limit spent";

/** Far more news than there are pushes for, to every replica. Nothing else presses on the budget. */
export function addFlood(world) {
  const { clock } = world;
  const alerts = [];
  const send = (status, sent) => world.deliverAlerts({ status, alerts: sent }, 0);
  function next() {
    if (world.isCalm) {
      const endsAt = toInstant(clock.now());
      return send(
        'resolved',
        alerts.map((alert) => ({ ...alert, status: 'resolved', endsAt })),
      );
    }
    const labels = { alertname: 'Noise', severity: 'critical', instance: `${alerts.length}` };
    alerts.push({
      status: 'firing',
      fingerprint: labels.instance,
      labels,
      startsAt: toInstant(clock.now()),
    });
    send('firing', alerts.slice(-1));
    world.after(2 * SECOND, next);
  }
  world.happens(FLOOD);
  world.soon(next);
}

export function openBudgets(world) {
  const { clock, operations, violate } = world;
  const pushes = [];

  const recordedSteps = (commit) =>
    [...operations.filesAt(commit)]
      .filter(([path]) => path.endsWith('/diagnosis.yaml'))
      .reduce((sum, [, { text }]) => sum + (parse(text).model?.used.steps ?? 0), 0);

  return {
    /** Each replica may have a burst saved up, and so may one that has forgotten what it spent. */
    pushed() {
      pushes.push({ at: clock.now() });
      const bursts = world.replicas.length * PUSHES.burst + world.forgetfulStarts * PUSHES.reserve;
      pushes.forEach(({ at }, index) => {
        const [made, span] = [pushes.length - index, clock.now() - at];
        if (made > bursts + (PUSHES.perMinute * span) / MINUTE)
          violate('budgets', `${made} pushes were made in ${span / SECOND} s`);
      });
    },

    /** One process's model. What another spent binds it once it has fetched the record of that. */
    modelFor(process, disk) {
      let spentSince = Infinity;
      return {
        fetched(commit) {
          if (!world.hasModel || spentSince < Infinity || recordedSteps(commit) < MODEL_STEPS)
            return;
          spentSince = clock.now();
          if (!disk.modelSteps) world.happens(TAKEOVER, process.name);
        },
        async reply() {
          world.note(process.name, 'asks the model');
          disk.modelSteps = (disk.modelSteps ?? 0) + 1;
          // After a stall or a slow call, it may be going by an older commit.
          const knew = spentSince < clock.now() && process.resumedAt < 0;
          if (knew || disk.modelSteps > MODEL_STEPS)
            violate('budgets', `${process.name} asked the model past its daily limit`);
          return { text: 'No idea.' };
        },
      };
    },
  };
}
