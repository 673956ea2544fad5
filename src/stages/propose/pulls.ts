import type { Oid } from '../../core/api/v1/fields.ts';
import { branchOf } from '../../core/api/v1/paths.ts';
import type { Proposal } from '../../core/api/v1/proposal.ts';
import { MINUTE, type Time } from '../../core/base/time.ts';
import { waitingForRoom } from '../../core/detect/admission.ts';
import { phaseOf, type Attempt, type Incident } from '../../core/incident/fold.ts';
import { isHeldBack } from '../../core/incident/mute.ts';
import { isRequest } from '../../core/incident/request.ts';
import { severityOfWork } from '../../core/incident/status.ts';
import { askerOfStale, ownersOf } from '../../core/notify/notices.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { proposalMessage } from '../../present/commit-messages.ts';
import { mention } from '../../present/escape.ts';
import { progressOf } from '../../present/progress.ts';
import { pullBody, pullTitle } from '../../present/pull-request.ts';
import { blocks, markdown } from '../../present/style.ts';
import { ensureComment } from '../../runtime/forge/comment.ts';
import { controller, DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { offerFor } from '../../store/case.ts';
import { memo } from '../../store/git/cache.ts';
import { commitThatAdded, entryAtCommit } from '../../store/git/tree.ts';
import { droppedMerge } from '../../store/proposals.ts';
import { commitOn } from '../../store/records.ts';
import { Snapshot } from '../../store/snapshot.ts';
import type { View } from '../../store/store.ts';
import { recordFile } from '../../store/writes.ts';

/** After this, a pull request no longer gives way to more severe work. */
const LONGEST_WAIT = MINUTE;

/** Catches a pull request that opened and closed between two looks at the forge. */
const RECHECK = MINUTE;

const ASK_AGAIN = 'what you asked for went stale, and did not run. Ask again if you still want it.';
const RETRY_HINT = `This fix is not proposed again unless someone comments ${markdown.code('/pullcord retry')}.`;

/** A new branch has the protected folder as the default branch does. The commit that changed it is the same for every replica. */
async function branchPoint(
  { git, commit: tip }: Snapshot,
  basis: Oid,
  folder?: string,
): Promise<Snapshot> {
  if (folder === undefined) return new Snapshot(git, basis);
  const folderAt = async (commit: Oid): Promise<Oid | undefined> =>
    (await entryAtCommit(git, commit, folder))?.oid;
  const unchanged = (await folderAt(basis)) === (await folderAt(tip));
  return new Snapshot(git, unchanged ? basis : await commitThatAdded(git, tip, folder));
}

/** Keeps each attempt's pull request true to its records. */
export function proposePulls(context: StageContext): Controller {
  const { store, forge, clock, log, notify } = context;
  const { repository } = store;
  const once = memo<unknown>(5000);

  /** The commit follows from the records alone, so a retry or another replica makes the same one. */
  async function pushBranch(
    incident: Incident,
    attempt: Attempt,
    proposal: Proposal,
  ): Promise<void> {
    const folder = await forge.protectedFolder();
    const start = await branchPoint(store.latest.snapshot, proposal.basis, folder);
    const change = {
      message: proposalMessage(incident, proposal),
      files: recordFile(attempt, 'proposal', proposal),
    };
    const commit = await commitOn(repository, start, change, proposal.proposedAt);
    const ref = `refs/heads/${branchOf(attempt)}`;
    if ((await repository.push(ref, undefined, commit)) === 'pushed') return;
    const found = await repository.fetch(ref);
    // GitHub's signed copy has another hash, and a rule may forbid replacing it.
    const mine = await repository.readCommit(commit);
    const theirs = found === undefined ? undefined : await repository.readCommit(found);
    if (theirs?.tree === mine.tree && theirs.parents.join() === start.commit) return;
    if ((await repository.push(ref, found, commit)) === 'moved')
      throw new Error(`${ref} keeps moving.`);
  }

  async function hasRoom(view: View, incident: Incident, limit: number): Promise<boolean> {
    const branches = (await forge.openPulls()).flatMap(({ own, branch }) => (own ? branch : []));
    const waiting = waitingForRoom(await view.openIncidents(), branches, limit, clock.now());
    return !waiting.some(({ path }) => path === incident.path);
  }

  /** After a restart, asking again would call back someone who has already answered. */
  async function askOwners(number: number, owners: string[]): Promise<void> {
    if ((await forge.reviews(number)).length === 0) await forge.requestReview(number, owners);
  }

  async function offer(
    view: View,
    incident: Incident,
    attempt: Attempt,
    found: PullRequest | undefined,
  ): Promise<Time> {
    const { config, policy } = await view.rules();
    const proposal = await offerFor(view.snapshot, incident, attempt);
    if ('cannot' in proposal || !attempt.diagnosis) return Infinity;
    const content = { incident, diagnosis: attempt.diagnosis, proposal, policy, config };
    const text = { title: pullTitle(content), body: pullBody(content, markdown) };

    let pull = found;
    if (!pull) {
      if (isHeldBack(incident, attempt, clock.now())) return clock.now() + RECHECK;
      // The limit guards people against a flood, and one that a person asks for is none.
      const { maxOpen } = config.settings.pullRequests;
      if (!proposal.requestedBy && !(await hasRoom(view, incident, maxOpen)))
        return clock.now() + RECHECK;
      if (!(await context.quietSettled(incident))) return clock.now() + RECHECK;
      const overdueAt = proposal.proposedAt + LONGEST_WAIT;
      const overdue = clock.now() >= overdueAt;
      const token = store.budget.payForBranch(severityOfWork(incident), overdue);
      if (token !== 'taken') return overdue ? token : Math.min(token, overdueAt);
      await pushBranch(incident, attempt, proposal);
      pull = await forge.open({ branch: branchOf(attempt), ...text });
      log.info({ incident: incident.id, url: pull.url }, 'opened a pull request');
      notify('forge');
    } else if (pull.title !== text.title || pull.body !== text.body) {
      await forge.update(pull.number, text);
    }
    const { number } = pull;
    const owners = ownersOf(incident, attempt, config).filter((owner) => owner !== undefined);
    if (owners.length > 0) await once(`review ${number}`, () => askOwners(number, owners));
    return clock.now() + RECHECK;
  }

  /** Offers the proposal, or records why its pull request has ended. */
  async function follow(view: View, incident: Incident, attempt: Attempt): Promise<Time> {
    const pull = await forge.pullFrom(branchOf(attempt));
    if (!pull || pull.state === 'open') return offer(view, incident, attempt, pull);
    // Read after the forge, so that a proposal which is missing now really was merged and taken away.
    await store.sync();
    await store.endUnmerged(
      { incident, attempt },
      pull.state === 'closed'
        ? { result: 'rejected', reason: 'its pull request was closed without being merged' }
        : ((await droppedMerge({ store, forge }, attempt)) ?? {
            result: 'withdrawn',
            reason: 'it was reverted before it ran',
          }),
    );
    return Infinity;
  }

  async function report(incident: Incident, attempt: Attempt, progress: string): Promise<void> {
    const pull = await forge.pullFrom(branchOf(attempt));
    const mayRetry = !incident.resolution && !isRequest(incident);
    const hint = attempt.outcome?.result === 'rejected' && mayRetry && RETRY_HINT;
    if (pull) await ensureComment(forge, pull.number, 'status', blocks([progress, hint]));
    if (!attempt.outcome) return;
    // A comment of its own, since the forge tells nobody of an edit.
    const asker = askerOfStale(attempt);
    if (pull && asker)
      await ensureComment(forge, pull.number, 'stale', `${mention(asker.login)}, ${ASK_AGAIN}`);
    if (pull?.state === 'open') await forge.update(pull.number, { state: 'closed' });
    await forge.deleteBranch(branchOf(attempt));
    notify('forge');
  }

  /** A slow request, or a replica that had stalled, can open one after its attempt has ended. */
  async function closeLatecomers({ attempts }: Incident): Promise<void> {
    const ended = attempts.filter(({ outcome }) => outcome).map(branchOf);
    for (const { own, branch, number } of ended.length > 0 ? await forge.openPulls() : []) {
      if (!own || !ended.includes(branch)) continue;
      await forge.update(number, { state: 'closed' });
      await forge.deleteBranch(branch);
    }
  }

  // One at a time, since each opening takes a place that the next one counts.
  return controller('propose', async (path) => {
    const view = store.latest;
    const incident = await view.incident(path);
    if (!incident) return DONE;
    let next = Infinity;
    for (const attempt of incident.attempts) {
      const progress = progressOf(attempt, markdown, incident);
      if (progress !== undefined)
        await once(`${attempt.path} ${progress}`, () => report(incident, attempt, progress));
      else if (phaseOf(attempt) === 'proposed') next = await follow(view, incident, attempt);
    }
    await closeLatecomers(incident);
    return waitUntil(next);
  });
}
