import { grantOn, offerStateOf, withGrant } from '../../core/govern/grants.ts';
import { WITHDRAWN } from '../../present/suggestions.ts';
import { openPull } from '../../runtime/forge/open-pull.ts';
import { controller, DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { Snapshot } from '../../store/snapshot.ts';
import type { View } from '../../store/store.ts';

/** The file that holds the environment's policy, under whichever spelling it has. */
export async function readPolicyFile(view: View): Promise<{ path: string; text: string }> {
  const stem = `policies/${(await view.rules()).settings.policy}`;
  const path = (await view.snapshot.entry(`${stem}.yaml`)) ? `${stem}.yaml` : `${stem}.yml`;
  return { path, text: (await view.snapshot.read(path)) ?? '' };
}

/** Keeps a grant's pull request true, and free of conflicts. Keyed by its branch. */
export function refreshOffers(context: StageContext): Controller {
  const { environment, store, forge } = context;
  return controller('offers', async (branch) => {
    const pull = await forge.pullFrom(branch);
    // Closed by an earlier step, which did not get as far as opening the next.
    const awaitsNext = pull?.state === 'closed' && pull.body.startsWith(WITHDRAWN.outdated);
    if (!pull || (pull.state !== 'open' && !awaitsNext)) return DONE;
    const base = new Snapshot(store.repository, await forge.mergeBase(pull));
    const offered = await new Snapshot(store.repository, pull.head).writtenRules();
    const offeredPolicy = offered.ok ? offered.config.policies.get(environment) : undefined;
    const grant = offeredPolicy && grantOn(branch, offeredPolicy, environment);
    if (!grant) return DONE;

    const view = store.latest;
    const { policy } = await view.rules();
    const { path, text } = await readPolicyFile(view);
    const state = offerStateOf(grant, policy, await view.snapshot.lastSetback(grant));
    if (!awaitsNext) {
      if (state !== 'untrue' && (await base.read(path)) === text) return DONE;
      const note = WITHDRAWN[state === 'untrue' ? 'setback' : 'outdated'];
      await forge.update(pull.number, { state: 'closed', body: note + pull.body });
    }
    if (state !== 'due') return DONE;
    const retryAt = await openPull(context, forge, view, {
      branch,
      title: pull.title,
      body: pull.body.replace(WITHDRAWN.outdated, ''),
      message: { subject: pull.title },
      files: { [path]: withGrant(text, grant) },
    });
    return waitUntil(retryAt ?? Infinity);
  });
}
