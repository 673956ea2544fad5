import type { Oid } from '../../core/api/v1/fields.ts';
import { RULES_REVIEWS, RulesVerdict, takenAsWritten } from '../../core/api/v1/rules-review.ts';
import { UserError } from '../../core/base/errors.ts';
import { same } from '../../core/base/json.ts';
import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import { isSingleOperator, withoutLoosening } from '../../core/govern/rules.ts';
import { allowsNoMore, sameRules } from '../../core/govern/tighten.ts';
import type { PullFinder, PullReader } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import { rulesReviewMessage } from '../../present/commit-messages.ts';
import { waitingNote } from '../../present/decision.ts';
import type { Context } from '../../runtime/context.ts';
import { DONE, waitUntil, type Controller, type StepResult } from '../../runtime/queue.ts';
import { lazy } from '../../store/git/cache.ts';
import { hasCommit, isAncestor } from '../../store/git/history.ts';
import type { Records } from '../../store/records.ts';
import { haveSameRules, landingsSince, rulesFingerprint } from '../../store/rules/changes.ts';
import { rulesInForce, rulesUnder } from '../../store/rules/in-force.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { rulesReviewFile } from '../../store/writes.ts';
import { judgeLandings } from './judge-rules.ts';

/** The branch can move a moment before the forge shows its pull request as merged. */
const LOOKUP_GRACE = 30 * SECOND;
const LOOKUP_RETRY = 3 * SECOND;

/** Between corrections of one record, so that two processes which disagree do not fill the history. */
const CORRECTION_GAP = 10 * MINUTE;

const SAVED = 'rules-review';

interface RulesReviewPorts {
  forge: PullReader & PullFinder;
  state: LocalState;
  announce: (reasons: string[], about: string) => Promise<void>;
  /** Called once the rules in force are known again. */
  settled: () => void;
  /** A commit whose rules are taken with no review, on the word of whoever runs this process. */
  accept?: string;
}

interface RulesReviewer extends Controller {
  /** Whether this process has seen for itself that the snapshot's rules are the ones in force. */
  vouchesFor: (snapshot: Snapshot) => Promise<boolean>;
}

/** How far review has got, without what happened since the record before. */
function positionOf({ commit, reviewed, tightened }: RulesVerdict): RulesVerdict {
  return { commit, reviewed, tightened, skipped: [] };
}

/**
 * Keeps the record of which rules are in force. Anyone who can push could write that record, so
 * every process works it out for itself, from where it last was, and corrects one that allows more.
 */
export function reviewRules(
  { clock, log }: Pick<Context, 'clock' | 'log'>,
  records: Records,
  { forge, state, announce, settled, accept = '' }: RulesReviewPorts,
): RulesReviewer {
  const git = records.repository;
  /** What was known before the last change of rules. */
  let previous: RulesVerdict | undefined;
  let corrected: { commit: Oid; at: Time } | undefined;
  let lastSettled: string | undefined;
  let lastRewrite: Oid | undefined;
  let lookup: { rules: string; until: Time } | undefined;

  /** What this process last agreed to. */
  let saved = lazy(async () => {
    const verdict = RulesVerdict.safeParse(await state.load(SAVED)).data;
    // A new clone lacks what a force push has dropped.
    return verdict && (await hasCommit(git, verdict.commit)) ? verdict : undefined;
  });

  /** Where this process last was. A single operator's rules are not followed. */
  async function lastKnown(snapshot: Snapshot): Promise<RulesVerdict | undefined> {
    for (const verdict of [await saved(), (await snapshot.lastReview()).review])
      if (verdict && !isSingleOperator(await rulesUnder(git, verdict))) return positionOf(verdict);
    return undefined;
  }

  /** Whether the rules are still those that the verdict looked at. */
  async function covers(verdict: RulesVerdict, { commit }: Snapshot): Promise<boolean> {
    return (await hasCommit(git, verdict.commit)) && haveSameRules(git, verdict.commit, commit);
  }

  async function vouchesFor(snapshot: Snapshot): Promise<boolean> {
    const known = await lastKnown(snapshot);
    if (!known) return true;
    const own = await rulesInForce(git, snapshot.commit, known);
    const recorded = await snapshot.rules();
    if (!own.ok || !recorded.ok) return !recorded.ok;
    const agree = own === recorded || sameRules(own.config, recorded.config);
    return agree && (!own.waiting || covers(known, snapshot));
  }

  /** The verdict on all that has landed since `known`, or when to look again. */
  async function judge(known: RulesVerdict, snapshot: Snapshot): Promise<RulesVerdict | Time> {
    if (await covers(known, snapshot)) return known;
    previous = known;
    const since = (await hasCommit(git, known.commit)) ? known.commit : undefined;
    const pullThatMerged = async (commit: Oid): Promise<number | undefined> =>
      (await forge.pullsThatMerged(commit))[0];
    const landings = await landingsSince(git, since, snapshot.commit, pullThatMerged);
    const verdict = await judgeLandings(forge, git, known, landings);

    const rules = await rulesFingerprint(git, snapshot.commit);
    if (lookup?.rules !== rules) lookup = { rules, until: clock.now() + LOOKUP_GRACE };
    const unsure = verdict.skipped.length > 0 && landings.some(({ pull }) => pull === undefined);
    return unsure && clock.now() < lookup.until ? clock.now() + LOOKUP_RETRY : verdict;
  }

  /** Nothing, if the branch has moved on meanwhile. */
  async function record(verdict: RulesVerdict, seen: Snapshot): Promise<RulesVerdict | undefined> {
    const { number } = await seen.lastReview();
    const files = rulesReviewFile(number + 1, { ...verdict, at: clock.now() });
    // Claims wait for any record but the first.
    const wrote = await records.write(number === 0 ? 'routine' : 'urgent', async (tip) =>
      (await tip.lastReview()).number === number && (await covers(verdict, tip))
        ? [{ message: rulesReviewMessage(verdict), files }]
        : [],
    );
    return wrote ? verdict : undefined;
  }

  /** Where another process saw no review of the last change, the more careful of the two is right. */
  async function isAcceptable(theirs: RulesVerdict, own: RulesVerdict): Promise<boolean> {
    const [recorded, rules] = [await rulesUnder(git, theirs), await rulesUnder(git, own)];
    if (!recorded.ok || !rules.ok) return !rules.ok;
    if (allowsNoMore(recorded.config, rules.config)) return true;
    const held = previous && withoutLoosening(await rulesUnder(git, previous), rules);
    return held?.ok === true && allowsNoMore(recorded.config, held.config);
  }

  async function agree(own: RulesVerdict, snapshot: Snapshot): Promise<RulesVerdict | undefined> {
    const { review } = await snapshot.lastReview();
    if (!review || !(await covers(review, snapshot))) return record(own, snapshot);
    if (await isAcceptable(review, own)) return { ...positionOf(review), skipped: own.skipped };
    if (corrected?.commit === own.commit && clock.now() < corrected.at + CORRECTION_GAP)
      throw new UserError(
        `${RULES_REVIEWS} keeps saying that rules were reviewed which this process saw skip review. Nothing new starts while it does. Change the rules by a pull request.`,
      );
    const reason = `${RULES_REVIEWS} was changed to allow more than was reviewed`;
    const written = await record({ ...own, skipped: [...own.skipped, reason] }, snapshot);
    if (written) corrected = { commit: own.commit, at: clock.now() };
    return written;
  }

  /** A new clone lacks what a force push dropped, so rules that outlived one are recorded again. */
  async function renew(agreed: RulesVerdict): Promise<RulesVerdict | undefined> {
    const [snapshot, rewrite] = [records.latest, records.rewrites.at(-1)?.id];
    if (rewrite === lastRewrite || agreed.reviewed !== agreed.commit) return agreed;
    const renewed =
      (await covers(agreed, snapshot)) && !(await isAncestor(git, agreed.commit, snapshot.commit))
        ? await record(takenAsWritten(snapshot.commit), snapshot)
        : agreed;
    if (renewed) lastRewrite = rewrite;
    return renewed;
  }

  async function tell(skipped: string[]): Promise<void> {
    const rules = await records.latest.rules();
    const waiting = rules.ok ? rules.waiting : undefined;
    for (const reason of skipped) {
      log.warn({ reason, waiting }, 'a change of rules skipped review');
      await announce([waiting ? `${reason}. ${waitingNote(waiting)}` : reason], reason);
    }
  }

  async function keep(verdict: RulesVerdict): Promise<void> {
    const kept = positionOf(verdict);
    if (same(kept, await saved())) return;
    await state.save(SAVED, kept);
    saved = () => Promise.resolve(kept);
  }

  /** A team's first rules are taken as they are. */
  async function begin(snapshot: Snapshot): Promise<StepResult> {
    const written = await snapshot.writtenRules();
    if (!written.ok || isSingleOperator(written)) return DONE;
    const first = await record(takenAsWritten(snapshot.commit), snapshot);
    if (!first) return waitUntil(clock.now());
    await keep(first);
    return DONE;
  }

  function isAccepted({ commit, reviewed }: RulesVerdict): boolean {
    return reviewed !== commit && accept.length >= 7 && commit.startsWith(accept);
  }

  return {
    name: 'rules',
    concurrency: 1,
    vouchesFor,
    async step() {
      const snapshot = records.latest;
      const known = await lastKnown(snapshot);
      if (!known) return begin(snapshot);
      const own = await judge(known, snapshot);
      if (typeof own === 'number') return waitUntil(own);
      const agreed = isAccepted(own)
        ? await record({ ...takenAsWritten(own.commit), accepted: true }, snapshot)
        : await agree(own, snapshot);
      if (!agreed) return waitUntil(clock.now());
      await tell(agreed.skipped);
      await keep(agreed);
      const renewed = await renew(agreed);
      if (!renewed) return waitUntil(clock.now());
      await keep(renewed);

      const { number } = await records.latest.lastReview();
      const reached = `${number} ${agreed.commit}`;
      if (reached !== lastSettled) settled();
      lastSettled = reached;
      return DONE;
    },
  };
}
