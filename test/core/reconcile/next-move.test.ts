import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { nextMove } from '../../../src/core/reconcile/next-move.ts';
import {
  COMMAND,
  COMMIT,
  CREATION,
  executionOf,
  NOW,
  PODS,
  proposalOf,
  RESTART,
  SCALE,
  stateOf,
} from './attempts.ts';

const DONE = { doneAt: NOW };
const UNDONE = { doneAt: NOW, undoneAt: NOW };
const OFF = { killSwitch: null, mayWrite: true };
const ENGAGED = { killSwitch: 'The kill switch is engaged' };

/** A claim, as each of its steps with what that step's stamps say. */
function claimOf(stamped, known, attempt) {
  const execution = executionOf(proposalOf(stamped.map(([step]) => step)));
  const steps = stamped.map(([step, progress], index) => ({ step, index, ...progress }));
  return stateOf({ execution, ...attempt }, { steps, ...known });
}

const concludes = (result, takeBack) => ({ kind: 'conclude', conclusion: { result, takeBack } });

function table(rows) {
  it.each(rows)('%s', (_name, state, move) => expect(nextMove(state)).toMatchObject(move));
}

describe('a merged proposal', () => {
  const proposal = proposalOf([SCALE]);
  const merged = (known) => stateOf({}, known);
  const granted = { authorisation: { kind: 'granted', proposal }, claimIsLost: false };
  const checked = { ...granted, killSwitch: null, baseline: null, obstacle: null };
  const late = { kind: 'refused', proposal, outcome: { result: 'stale' } };
  const ends = (result) => ({ kind: 'record-unclaimed', outcome: { result } });
  const dryRun = { kind: 'granted', proposal: { ...proposal, mode: 'dry-run' } };

  table([
    ['is decided on again first', merged(), { kind: 'authorise' }],
    ['is claimed once its targets are checked', merged(checked), { kind: 'claim' }],
    ['is blocked under the kill switch', merged({ ...checked, ...ENGAGED }), ends('blocked')],
    [
      'is blocked under the kill switch while it waits its turn',
      merged({ authorisation: { kind: 'pending' }, ...ENGAGED }),
      ends('blocked'),
    ],
    [
      'only waits for a kill switch that cannot be read',
      merged({ ...checked, ...ENGAGED, switchUnreadable: true }),
      { kind: 'stalled' },
    ],
    ['is stale if a value has moved', merged({ ...checked, obstacle: 'moved' }), ends('stale')],
    [
      'is rehearsed in a dry run',
      merged({ ...checked, authorisation: dryRun }),
      { kind: 'rehearse' },
    ],
    [
      'is not called stale before a look for its stamp',
      merged({ authorisation: late }),
      { kind: 'look-for-lost-claim' },
    ],
    [
      'is unknown if its claim was lost',
      merged({ authorisation: late, claimIsLost: true }),
      ends('unknown'),
    ],
  ]);
});

describe('a running claim', () => {
  const proven = { outdated: false, authentic: true, ...OFF };
  const second = (first, known) =>
    claimOf([[first, DONE], [RESTART]], { ...OFF, savedOutcomes: [], ...known });
  const written = (known) => claimOf([[SCALE, DONE]], { savedOutcomes: [], ...known });
  const copy = stateOf({ path: 'elsewhere/1', execution: executionOf(proposalOf([SCALE])) });
  const saved = { at: NOW, written: 1, result: 'made-worse', reason: 'errors rose' };

  table([
    [
      'is written at once by the pass that made it',
      claimOf([[SCALE]], { justClaimed: true, ...OFF }),
      { kind: 'write', index: 0 },
    ],
    [
      'is fetched again by any other, until it has a stamp',
      claimOf([[SCALE]], OFF),
      { kind: 'fetch-records' },
    ],
    ['is then decided on again', claimOf([[SCALE]], proven), { kind: 'authorise' }],
    [
      'is blocked if it is forged',
      claimOf([[SCALE]], { ...proven, authentic: false }),
      { kind: 'record', outcome: { result: 'blocked' } },
    ],
    ['is refused for good if it is a copy', copy, { kind: 'record', undo: { result: 'refused' } }],
    [
      'writes a step once the one before has arrived',
      second(COMMIT, { readBack: ['holds'] }),
      { kind: 'write', index: 1 },
    ],
    [
      'looks at the kill switch last of all',
      second(SCALE, { readBack: ['holds'], mayWrite: false }),
      { kind: 'read-kill-switch' },
    ],
    ['waits for a commit to arrive', second(COMMIT, { readBack: ['syncing'] }), { kind: 'wait' }],
    [
      'fails if it never does',
      second(COMMIT, { readBack: ['syncing'], now: NOW + MINUTE }),
      concludes('failed', true),
    ],
    [
      'fails if it expires between steps',
      second(SCALE, { now: NOW + HOUR }),
      concludes('failed', true),
    ],
    [
      'is blocked by the kill switch if a linked pull request is open',
      claimOf([[COMMIT, { begun: true }]], { ...proven, ...ENGAGED, savedOutcomes: [] }),
      concludes('blocked', true),
    ],
    [
      'waits for a begun command, whatever the kill switch says',
      claimOf([[COMMAND, { begun: true }]], ENGAGED),
      { kind: 'await-end' },
    ],
    [
      'takes nothing back around an unknown command',
      second(SCALE, { write: { kind: 'unknown', reason: '' } }),
      concludes('unknown', false),
    ],
    ['is not fought over', written({ readBack: ['lost'] }), concludes('overridden', false)],
    [
      'takes no sample early',
      written({ samples: [{ at: NOW }] }),
      { kind: 'wait', until: NOW + 15 * SECOND },
    ],
    [
      'fetches before it judges after a long absence',
      written({ now: NOW + 2 * HOUR }),
      { kind: 'fetch-records' },
    ],
    [
      "takes the outcome from another process's undo",
      claimOf([[SCALE, UNDONE]], { savedOutcomes: [saved] }),
      concludes('made-worse', true),
    ],
  ]);
});

describe('a conclusion', () => {
  const ending = (stamped, written, known, takeBack = true) =>
    claimOf(stamped, {
      ...OFF,
      conclusion: { result: 'failed', reason: '', written, takeBack },
      ...known,
    });
  const clear = { undoObstacle: null };

  table([
    [
      'cancels the next step before any undo',
      ending([[SCALE, DONE], [COMMAND]], 1),
      { kind: 'cancel', index: 1 },
    ],
    [
      'is dropped if another replica has got further',
      ending([[SCALE, DONE], [COMMAND]], 0),
      { kind: 'drop-conclusion' },
    ],
    [
      'is dropped if it would keep what another replica has undone',
      ending([[SCALE, UNDONE]], 1, {}, false),
      { kind: 'drop-conclusion' },
    ],
    [
      'goes on cancelling if a step slipped through',
      ending([[SCALE, DONE], [COMMAND]], 0, { cancelled: 0 }),
      { kind: 'cancel', index: 1, because: { written: 1 } },
    ],
    [
      'is undone before it is recorded',
      ending([[SCALE, DONE]], 1, clear),
      { kind: 'undo', because: { result: 'failed' } },
    ],
    [
      'is recorded with its undo still due under the kill switch',
      ending([[SCALE, DONE]], 1, { ...clear, ...ENGAGED, paused: true }),
      { kind: 'record', revert: 'due' },
    ],
  ]);
});

describe('a reverted claim', () => {
  const ready = { ...OFF, behindLaterUndo: false, undoObstacle: null };
  const outcomeOf = (stamped) => ({ result: 'fixed', written: stamped.length });
  const reverted = (stamped, known) =>
    claimOf(stamped, { ...ready, ...known }, { merged: undefined, outcome: outcomeOf(stamped) });
  const early = (stamped, known) => claimOf(stamped, { ...ready, ...known }, { merged: undefined });
  const undo = (fields) => ({ kind: 'record-undo', undo: fields });
  const changed = { undoObstacle: 'someone has since changed it' };
  const crowded = [[SCALE, { crowded: true }]];

  table([
    [
      'has its next step cancelled',
      early([[SCALE, DONE], [COMMAND]]),
      { kind: 'cancel', index: 1, because: { result: 'reverted' } },
    ],
    [
      'has its linked pull requests closed under the kill switch',
      early([[COMMIT, DONE]], ENGAGED),
      { kind: 'pause-linked-pulls' },
    ],
    [
      'is undone last step first',
      reverted([
        [SCALE, DONE],
        [COMMAND, DONE],
      ]),
      { kind: 'undo', index: 1 },
    ],
    [
      'waits for a later change to come off',
      reverted([[SCALE, DONE]], { behindLaterUndo: true }),
      { kind: 'wait' },
    ],
    [
      'is undone as a plain swap if its verb is unknown',
      reverted([[{ ...SCALE, verb: 'later' }, DONE]]),
      { kind: 'undo', index: 0 },
    ],
    [
      'has nothing to undo after a restart',
      reverted([[RESTART, DONE]]),
      undo({ result: 'nothing-to-undo' }),
    ],
    [
      'has its edits undone before its pods are replaced again',
      reverted([
        [SCALE, DONE],
        [PODS, DONE],
      ]),
      { kind: 'undo', index: 0 },
    ],
    [
      'has them replaced after that',
      reverted([
        [SCALE, UNDONE],
        [PODS, DONE],
      ]),
      { kind: 'undo', index: 1 },
    ],
    [
      'has none replaced if there was no edit',
      reverted([[PODS, DONE]]),
      undo({ result: 'nothing-to-undo' }),
    ],
    [
      'waits for a creation that has begun',
      early([[CREATION, { begun: true }]], { cancelled: 0 }),
      { kind: 'await-end', index: 0 },
    ],
    [
      'has a refusal stamped before it is recorded',
      reverted([[SCALE, DONE]], changed),
      { kind: 'refuse-undo', stamp: true },
    ],
    [
      'has it recorded after that',
      reverted([[SCALE, DONE]], { ...changed, afterRefusal: DONE }),
      undo({ result: 'refused' }),
    ],
    [
      "has none recorded if another replica's undo came first",
      reverted([[SCALE, DONE]], { ...changed, afterRefusal: UNDONE }),
      { kind: 'wait' },
    ],
    [
      'must be real for its outcome to vouch for a lost stamp',
      reverted(crowded),
      { kind: 'authenticate' },
    ],
    [
      'is verified once its undo has rolled out',
      reverted([[SCALE, UNDONE]], { undoRollout: { steps: [], rolledOut: true } }),
      undo({ result: 'undone', verified: true }),
    ],
    [
      'is reverted again if its undo had begun',
      claimOf([[SCALE, UNDONE]], {}, { outcome: outcomeOf([SCALE]) }),
      { kind: 'record', revert: 'done' },
    ],
  ]);
});
