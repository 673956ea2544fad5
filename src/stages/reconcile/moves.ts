import { same } from '../../core/base/json.ts';
import { attemptOf } from '../../core/incident/fold.ts';
import type { Facts, Memory, Move } from '../../core/reconcile/state.ts';
import { DONE, waitUntil, type StepResult } from '../../runtime/queue.ts';
import { authorise, isAuthentic } from './authorise.ts';
import { checkTargets, isClaimLost, pushClaim, recordUnclaimed, rehearse } from './claim.ts';
import { withClaim, type ClaimedPass, type Pass } from './context.ts';
import {
  executorOf,
  pauseLinkedPulls,
  readSavedOutcomes,
  readStamps,
} from './executors/executors.ts';
import { readKillSwitch } from './kill-switch.ts';
import { backlogSince, readSurroundings, takeSample } from './measure.ts';
import { recordEnd } from './record.ts';
import { findUndoObstacle, isBehindLaterUndo, readUndoRollout } from './undo.ts';

/** What a move has found out, or how it ends the pass. */
type Moved = Promise<Partial<Facts> | StepResult>;

export async function makeMove(pass: Pass & Facts, move: Move, memory: Memory): Moved {
  const { store, clock, log, incident, attempt } = pass;
  const claimed = (): ClaimedPass => withClaim(pass);

  switch (move.kind) {
    case 'authorise':
      return { authorisation: await authorise(pass, memory) };
    case 'look-for-lost-claim':
      return { claimIsLost: await isClaimLost(pass, move.proposal) };
    case 'check-targets':
      return checkTargets(pass, move.proposal);
    case 'rehearse':
      return { rehearsal: await rehearse(pass, move.proposal) };
    case 'claim':
      return pushClaim(pass, move);
    case 'record-unclaimed':
      return recordUnclaimed(pass, move.outcome);

    case 'read-kill-switch': {
      const found = await readKillSwitch(pass);
      return { ...found, mayWrite: found.killSwitch === null };
    }
    case 'read-stamps':
      return { steps: await readStamps(claimed()) };
    case 'fetch-records': {
      const newest = await (await store.sync()).incident(incident.path);
      return { outdated: !same(attemptOf(newest, attempt.number), attempt) };
    }
    case 'authenticate':
      return { authentic: await isAuthentic(claimed()) };
    case 'read-back': {
      const executors = move.steps.map((step) => executorOf(claimed(), step));
      return { readBack: await Promise.all(executors.map((each) => each.readBack('do'))) };
    }
    case 'sample': {
      const behind = { backlogSince: await backlogSince(pass) };
      const sample = { ...(await takeSample(pass, claimed().execution.proposal)), ...behind };
      memory.samples.push(move.syncing ? { ...sample, progress: 'syncing' } : sample);
      const watched = sample.at - (memory.samples[0] ?? sample).at;
      return { watchedBefore: await pass.timeWatched(claimed().claim, watched) };
    }
    case 'read-surroundings':
      return { surroundings: await readSurroundings(claimed()) };
    case 'read-saved-outcomes':
      return { savedOutcomes: await readSavedOutcomes(claimed()) };
    case 'look-for-later-undo':
      return { behindLaterUndo: await isBehindLaterUndo(claimed()) };
    case 'check-undo':
      return { undoObstacle: await findUndoObstacle(claimed(), move.steps) };
    case 'read-undo-rollout':
      return { undoRollout: await readUndoRollout(claimed()) };

    case 'write':
    case 'await-end': {
      const write = await executorOf(claimed(), move).write('do');
      if (write.kind === 'written')
        log.info({ attempt: attempt.path, step: move.index + 1 }, 'wrote a step');
      return { write };
    }
    case 'cancel':
      await executorOf(claimed(), move).cancel('do');
      return { cancelled: move.index, steps: undefined };
    case 'undo': {
      const write = await executorOf(claimed(), move).write('undo');
      return { undoWrites: { ...pass.undoWrites, [move.index]: write } };
    }
    case 'refuse-undo': {
      const executor = executorOf(claimed(), move);
      if (move.stamp) await executor.cancel('undo');
      return { afterRefusal: await executor.progress() };
    }
    case 'pause-linked-pulls':
      await pauseLinkedPulls(claimed());
      return { paused: true };

    case 'conclude':
      memory.conclusion = move.conclusion;
      return { steps: undefined };
    case 'drop-conclusion':
      memory.conclusion = undefined;
      return waitUntil(clock.now());
    case 'record':
      await recordEnd(claimed(), move).catch((error: unknown) => {
        memory.undoIsOver ||= move.undoIsOver;
        throw error;
      });
      return move.refusal === undefined ? DONE : { kind: 'refused', reason: move.refusal };
    case 'record-undo': {
      const { undo } = move;
      Object.assign(memory, { undo, undoIsOver: true });
      await recordEnd(claimed(), { undo });
      return undo.result === 'refused' ? { kind: 'refused', reason: undo.reason } : DONE;
    }
    case 'wait':
    case 'stalled':
    case 'done':
      return move;
  }
}
