import { expect, it } from 'vitest';
import { SECOND } from '../../../src/core/base/time.ts';
import { nextMove } from '../../../src/core/reconcile/next-move.ts';
import { learn } from '../../../src/core/reconcile/state.ts';
import { randomFrom } from '../../simulation/scheduler.ts';
import {
  COMMAND,
  COMMIT,
  executionOf,
  NOW,
  PATH,
  proposalOf,
  RESTART,
  SCALE,
  stateOf,
} from './attempts.ts';

// The state machine against targets that guard nothing: whatever it asks for is done, even twice.

const STEPS = [SCALE, SCALE, RESTART, COMMIT, COMMAND, { ...COMMAND, reverse: undefined }];
const FAILURES = ['changed', 'denied', 'pending'];

/** Gives each move that was made, with what was true at the time, and the records at the end. */
function play(seed) {
  const random = randomFrom(seed);
  const steps = Array.from({ length: 1 + random.below(3) }, () => random.pick(STEPS));
  const proposal = proposalOf(steps, { mode: random.chance(0.1) ? 'dry-run' : 'live' });
  const stamps = steps.map((step, index) => ({ step, index }));
  const measure = random.pick([1, 0.5, 0.1, null]);
  const history = [];
  let [now, attempt, memory] = [NOW, { path: PATH, merged: 'proposal' }, { samples: [] }];
  let [isEngaged, isStormy] = [false, true];
  const strikes = (probability) => isStormy && random.chance(probability);
  const killSwitch = () => (isEngaged ? 'The kill switch is engaged' : null);

  function write(index, field) {
    if (strikes(0.15)) return { kind: random.pick(FAILURES), reason: 'no', until: now + SECOND };
    if (field === 'doneAt' && steps[index].argv && strikes(0.2)) {
      stamps[index].begun = true;
      return { kind: 'pending', until: now + SECOND };
    }
    stamps[index][field] = now;
    return { kind: 'written' };
  }
  function record({ outcome, undo, revert }) {
    attempt = { outcome, undo, ...JSON.parse(JSON.stringify(attempt)) };
    if (revert) attempt.merged = undefined;
  }

  /** Each gives what it found, or nothing if it ends the pass. */
  const moves = {
    authorise: () => ({
      authorisation: strikes(0.1)
        ? random.pick([
            { kind: 'pending', until: now + SECOND },
            { kind: 'refused', outcome: { result: 'stale', reason: 'no' } },
          ])
        : { kind: 'granted', proposal },
    }),
    'look-for-lost-claim': () => ({ claimIsLost: strikes(0.02) }),
    'check-targets': () => ({ killSwitch: killSwitch(), baseline: 0.5, obstacle: null }),
    rehearse: () => ({ rehearsal: { result: 'dry-run', reason: '' } }),
    claim({ rehearsal }) {
      attempt = { ...attempt, execution: executionOf(proposal) };
      if (rehearsal) return record({ outcome: { ...rehearsal, written: 0 } });
      return { attempt, justClaimed: true, steps: structuredClone(stamps) };
    },
    'record-unclaimed': ({ outcome }) => record({ outcome: { ...outcome, written: 0 } }),
    'read-kill-switch': () => ({ killSwitch: killSwitch(), mayWrite: !isEngaged }),
    'read-stamps': () => ({ steps: structuredClone(stamps) }),
    'fetch-records': () => ({ outdated: strikes(0.1) }),
    authenticate: () => ({ authentic: true }),
    'read-back': (move) => ({
      readBack: move.steps.map(() => (strikes(0.03) ? random.pick(['lost', 'syncing']) : 'holds')),
    }),
    sample({ syncing }) {
      memory.samples.push({ at: now, value: measure, progress: syncing ? 'syncing' : 'live' });
      return { watchedBefore: 0 };
    },
    'read-surroundings': () => ({ surroundings: { incidents: [], changes: [] } }),
    'read-saved-outcomes': () => ({ savedOutcomes: stamps.flatMap(({ note }) => note ?? []) }),
    'look-for-later-undo': () => ({ behindLaterUndo: strikes(0.2) }),
    'check-undo': () => ({ undoObstacle: strikes(0.1) ? 'changed' : null }),
    'read-undo-rollout': () => ({ undoRollout: { steps: [], rolledOut: !isStormy } }),
    write: ({ index }) => ({ write: write(index, 'doneAt') }),
    'await-end': () => ({ write: { kind: 'unknown', reason: 'nobody saw it end' } }),
    cancel({ index, because }) {
      if (!stamps[index].begun) Object.assign(stamps[index], { undoneAt: now, note: because });
      return { cancelled: index, steps: undefined };
    },
    undo({ index, because }, { undoWrites }) {
      const result = write(index, 'undoneAt');
      if (result.kind === 'written') stamps[index].note = because;
      return { undoWrites: { ...undoWrites, [index]: result } };
    },
    'refuse-undo': ({ index }) => ({ afterRefusal: { ...stamps[index] } }),
    'pause-linked-pulls': () => ({ paused: true }),
    conclude: ({ conclusion }) => ((memory.conclusion = conclusion), { steps: undefined }),
    'drop-conclusion': () => void (memory.conclusion = undefined),
    record,
    'record-undo': record,
    wait: ({ until }) => void (now = Math.max(now, until)),
    stalled: () => void (now += 60 * SECOND),
    done: () => undefined,
  };

  for (let pass = 0; pass < 100; pass++) {
    isStormy = pass < 25;
    isEngaged &&= isStormy;
    if (attempt.execution && strikes(0.06)) attempt = { ...attempt, merged: undefined };
    let facts = { attempt };
    for (let made = 0; facts; made++) {
      if (made > 40) throw new Error(`Seed ${seed} has a pass that does not end.`);
      const move = nextMove(stateOf({}, { ...facts, ...memory, now }));
      if (move.kind === 'done' && !isStormy) return { history, attempt, stamps };
      if (strikes(0.05)) isEngaged = !isEngaged;
      history.push({
        seed,
        move,
        attempt,
        proposal,
        isEngaged,
        stamps: stamps.map((each) => ({ ...each })),
      });
      const found = moves[move.kind](move, facts);
      facts = found && learn(facts, found);
      if (strikes(0.02)) [facts, memory] = [undefined, { samples: [] }];
    }
  }
  throw new Error(`Seed ${seed} does not end.`);
}

const runs = Array.from({ length: 500 }, (_, seed) => play(seed));
const changes = runs.flatMap(({ history }) =>
  history
    .map((made, at) => ({ ...made, last: history[at - 1] }))
    .filter(({ move }) => ['write', 'cancel', 'undo'].includes(move.kind)),
);
const seedsOf = (found) => found.map(({ seed }) => seed);

it('meets every kind of move, and every way for an undo to end', () => {
  const kinds = runs.flatMap(({ history }) => history.map(({ move }) => move.kind));
  expect(new Set(kinds).size).toBeGreaterThanOrEqual(29);
  expect(new Set(runs.flatMap(({ attempt }) => attempt.undo?.result ?? [])).size).toBe(4);
});

it('changes no target before the claim, or in a dry run (promises 4 and 11)', () => {
  const early = changes.filter(({ attempt }) => attempt.execution?.proposal.mode !== 'live');
  expect(seedsOf(early)).toEqual([]);
});

it('changes no target unless its last move found the kill switch off (promise 11)', () => {
  const blind = changes.filter(
    ({ last }) => last.move.kind !== 'read-kill-switch' || last.isEngaged,
  );
  expect(seedsOf(blind)).toEqual([]);
});

it('writes steps in order and once, and none after a cancellation, an outcome or a revert (promise 5)', () => {
  const wrong = changes.filter(({ move: { kind, index }, stamps, attempt }) => {
    const isNext = stamps.findIndex(({ doneAt }) => !doneAt) === index && !stamps[index].begun;
    const isOver = attempt.outcome || !attempt.merged || stamps.some(({ undoneAt }) => undoneAt);
    return kind === 'write' && (!isNext || isOver);
  });
  expect(seedsOf(wrong)).toEqual([]);
});

it('undoes only what was written, last first and once (promise 6)', () => {
  const isInPlace = ({ step, doneAt, undoneAt }) =>
    doneAt && !undoneAt && (step.argv ? step.reverse : step !== RESTART);
  const wrong = changes.filter(
    ({ move, stamps }) => move.kind === 'undo' && stamps.findLastIndex(isInPlace) !== move.index,
  );
  expect(seedsOf(wrong)).toEqual([]);
});

it('ends with an outcome that counts the writes, and an undo for each revert', () => {
  for (const { attempt, stamps } of runs) {
    expect(attempt.outcome.written).toBe(stamps.filter(({ doneAt }) => doneAt).length);
    expect(attempt.undo !== undefined).toBe(
      !attempt.merged && attempt.execution.proposal.mode === 'live',
    );
  }
});
