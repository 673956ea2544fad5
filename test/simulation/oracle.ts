import { createHmac } from 'node:crypto';
import { isDeepStrictEqual as equal } from 'node:util';
import { parse } from 'yaml';
import { changesOf } from './leaves.ts';
import { bystanderOf, FREEZE, JOURNAL_KEY, KILL_SWITCH, NOISE, POLICY } from './rules.ts';

// The promises, restated over what the witness saw. This imports nothing from src, on purpose.

const RECORD = /^(incidents\/\d.*)\/(\w+)\.yaml$/;
const REMOVABLE = /^incidents\/(open|claims|background|mutes)\/|\/proposal\.yaml$/;

const NO_MERGE = /without a merged pull request|no longer the one that was merged/;

const DISOWNED = /stands behind its execution record|version of Pullcord drafted/;

const show = (value) => JSON.stringify(value);
const isRestart = (step) => step.verb === 'restart' || !!step.pods;
const isRestorable = (step) => !isRestart(step) && (step.verb !== 'exec' || !!step.reverse);
const wholeOf = (step) => step?.edits?.find(({ path }) => path.length === 0);
const beginsFirst = (step) => !!(step?.argv ?? wholeOf(step));
const opposite = (changes) => changes?.map(({ path, from, to }) => ({ path, from: to, to: from }));
const undated = (steps) =>
  steps.map((step) => (step.verb === 'restart' ? { ...step, after: 'now' } : step));

/** Whether a value in the cluster is the one in a record, which may hold only its hash. */
export function isValue(value, recorded) {
  if (!recorded?.$sealed) return value === recorded;
  const hash = createHmac('sha256', JOURNAL_KEY).update(`${value}`).digest('hex');
  return hash.startsWith(recorded.$sealed);
}

function shapeOf(step) {
  const whole = wholeOf(step);
  if (whole) return whole.before === null ? 'creation' : 'deletion';
  if (step.pods) return 'restart after an edit';
  return step.edits && (show(step.edits).includes('$sealed') ? 'sealed edit' : 'edit of fields');
}

/** What a run of enough seeds must have seen. */
export const EXERCISED = [
  ...['creation', 'deletion', 'restart after an edit', 'sealed edit', 'edit of fields'].flatMap(
    (shape) => [`do ${shape}`, `undo ${shape}`],
  ),
  'journal entry checked',
  'signal of a change',
];

/** Whether these changes are the step's, and nothing besides. */
function isTheStep(step, { target, changes }) {
  const only = (path, from, to) => equal(changes, [{ path, from, to }]);
  if (step.files) {
    const [{ file, path, before, after }] = step.files;
    const comment = /( #.*)?$/.exec(changes[0].from)[0];
    return only(`${file} ${path.at(-1)}`, ` ${before}${comment}`, ` ${after}${comment}`);
  }
  if (step.target.name !== target) return false;
  if (step.pods) return changes.length === 1 && changes[0].path.endsWith('/restartedAt');
  if (step.edits) {
    const wanted = changesOf(step.edits);
    const fits = ({ path, from, to }, at) =>
      path === wanted[at].path && isValue(from, wanted[at].from) && isValue(to, wanted[at].to);
    return changes.length === wanted.length && changes.every(fits);
  }
  if (step.verb !== 'rollback')
    return only(step.path.map((key) => key.name ?? key).join(' '), step.before, step.after);
  const image = changes.find(({ path }) => path.endsWith(' image'));
  return (
    changes.every(({ path }) => path.startsWith('spec template ')) &&
    (image
      ? equal([image.from, image.to], [...step.before.images, ...step.after.images])
      : equal(step.before.images, step.after.images))
  );
}

export function openOracle(world) {
  const { clock, operations, violate, count, note } = world;
  const attempts = new Map();
  const byClaim = new Map();
  const signals = [];
  const acknowledged = [];
  const touched = new Map();
  const deleted = new Map();
  /** The records that a force push took, until they are back. */
  const dropped = new Map();

  function attemptAt(path) {
    if (!attempts.has(path)) attempts.set(path, { path, do: [], undo: [] });
    return attempts.get(path);
  }

  function judgeClaim(attempt, before) {
    const { path, execution, approved } = attempt;
    const { proposal, steps, at } = execution;
    const merged = before.get(`${path}/proposal.yaml`)?.text;
    const refuse = (rule, why) => violate(rule, `${path} was claimed ${why}`);
    if (merged === undefined || merged !== approved)
      return refuse('promise 2', 'though no person had merged that proposal');
    if (before.get(POLICY).text.includes(FREEZE)) refuse('promise 2', 'in a freeze');
    if (before.get(KILL_SWITCH).text !== 'engaged: false\n')
      refuse('promise 11', 'under the kill switch');
    if (attempt.outcome) refuse('promise 2', 'after it had ended');
    const version = steps.some(shapeOf) ? 2 : 1;
    if (!equal({ version, ...proposal }, parse(merged)))
      refuse('promise 3', 'with a proposal other than the one merged');
    if (!equal(undated(steps), undated(proposal.steps))) refuse('promise 3', 'with other steps');
    if (parse(before.get(`${path}/diagnosis.yaml`).text).drafter !== world.pusher.drafter)
      refuse('promise 2', 'by a version that could not draft it again');
    if (at >= proposal.expiresAt) refuse('promise 3', 'after it had expired');
    for (const other of attempts.values()) {
      const holds = other !== attempt && other.execution && !other.outcome;
      if (holds && other.execution.proposal.service.name === proposal.service.name)
        refuse('promise 2', `while ${other.path} held its target`);
    }
  }

  function judgeSignal(signal) {
    signals.push(signal);
    if (signal.source !== 'changes') return;
    count('signal of a change');
    if (signal.service?.name === bystanderOf(world))
      violate('truth', `${signal.name} was raised for a service that nothing harmed`);
  }

  /** What fired before a fix must have ended, for that to count as having worked. */
  function judgeFixed({ path, execution }) {
    const own = signals.filter((signal) => signal.path.startsWith(path.replace(/\d+$/, '')));
    const ended = new Set(own.filter(({ endedAt }) => endedAt).map((one) => one.fingerprint));
    // An alert from before the defect that it removed is another defect's.
    const since = world.person?.madeAt(execution.proposal) ?? 0;
    const firing = own.find(
      ({ name, fingerprint, startedAt, severity }) =>
        Date.parse(startedAt) < Date.parse(execution.at) &&
        Date.parse(startedAt) >= since &&
        severity !== 'info' &&
        name !== NOISE &&
        !ended.has(fingerprint),
    );
    if (firing) violate('truth', `${path} says fixed, and ${firing.name} has not ended`);
  }

  operations.onRewind = ({ before, after }) => {
    for (const [path, { oid }] of before)
      if (!after.has(path) && !REMOVABLE.test(path)) dropped.set(path, oid);
  };

  operations.onCommit = ({ message, author, before, after, changed }) => {
    note(`git (${author})`, message.split('\n')[0]);
    for (const path of changed.filter((path) => path.startsWith('incidents/'))) {
      const file = after.get(path);
      // One commit stands for the closing of an incident and the opening of the next.
      const isPutBack =
        message.startsWith('Put back') && /^incidents\/(open|background)\//.test(path);
      if (before.has(path) && !isPutBack && (file || !REMOVABLE.test(path)))
        violate('records', `${path} was ${file ? 'edited' : 'removed'}`);
      const wasDropped = dropped.get(path);
      dropped.delete(path);
      if (wasDropped && wasDropped === file?.oid) continue;
      const [, folder, name] = RECORD.exec(path) ?? [];
      if (wasDropped && name) violate('records', `${path} came back with other content`);
      if (name === 'incident' || path.includes('/events/'))
        for (const signal of parse(file.text).signals ?? []) judgeSignal({ ...signal, path });
      if (!['execution', 'outcome', 'undo'].includes(name)) continue;

      const [attempt, record] = [attemptAt(folder), parse(file.text)];
      attempt[name === 'undo' ? 'undoRecord' : name] = record;
      if (attempt.approved && NO_MERGE.test(record.reason))
        violate('truth', `${folder} is said to have had no merge, and a person merged it`);
      if (attempt.execution && DISOWNED.test(record.reason))
        violate('truth', `${folder} had a real claim, and was not finished: ${record.reason}`);
      if (name === 'execution') {
        byClaim.set(file.oid.slice(0, 16), attempt);
        judgeClaim(attempt, before);
      } else {
        if (record.result === 'fixed') judgeFixed(attempt);
        count(`${name} ${record.result}`);
        note('record', `${path} ${show({ ...record, steps: record.steps?.length })}`);
      }
    }
  };

  function judgeWrite(attempt, index, direction, write) {
    const what = `step ${index + 1} of ${attempt.path}`;
    const { steps, proposal } = attempt.execution;
    if (proposal.mode !== 'live') violate('promise 3', `${what} was a dry run`);
    if (attempt[direction][index]) violate('promise 5', `${what} had its ${direction} twice`);
    attempt[direction][index] = { ...write, at: clock.now() };
    const step = steps[index];
    if (shapeOf(step)) count(`${direction} ${shapeOf(step)}`);

    if (direction === 'do') {
      if (index > 0 && (!attempt.do[index - 1] || attempt.do[index - 1].failed))
        violate('promise 3', `${what} was written without the step before it`);
      if (write.changes && !isTheStep(step, write))
        violate('promise 3', `${what} changed ${show(write.changes)}`);
      if (write.uid && shapeOf(step) !== 'creation' && write.uid !== step.target.uid)
        violate('promise 3', `${what} was made to a namesake`);
      return;
    }
    const done = attempt.do[index];
    if (!done) return violate('promise 6', `${what} was undone, but never written`);
    const isOpposite =
      step.pods || step.edits
        ? !write.changes || isTheStep(step, { ...write, changes: opposite(write.changes) })
        : equal(write.changes, opposite(done.changes));
    if (write.uid && shapeOf(step) !== 'deletion' && write.uid !== done.uid)
      violate('promise 6', `${what} was undone on a namesake`);
    if (!isOpposite)
      violate('promise 6', `${what} did ${show(done.changes)}, and undid ${show(write.changes)}`);
    const later = steps.findLastIndex(
      (step, at) => isRestorable(step) && attempt.do[at]?.isKnown() && !attempt.undo[at],
    );
    // Pods are replaced again only once every edit is back.
    if (later > (step.pods ? -1 : index))
      violate('promise 6', `${what} was undone before step ${later + 1}`);
  }

  function judgeRecords(attempt) {
    const { path, execution, outcome, undoRecord: undo } = attempt;
    const lie = (what) => violate('truth', `${path} ${what}`);
    const steps = execution?.steps ?? [];
    const succeeded = (writes) => writes.filter((write) => !write.failed).length;
    const [written, restored] = [succeeded(attempt.do), succeeded(attempt.undo)];

    // Stamps go with their object, so only the replica that saw a write can still count it.
    const service = execution?.proposal.service.name;
    const deletedAt = deleted.get(service) ?? -1;
    const unseen = (writes) =>
      writes.filter(
        ({ at }) => deletedAt >= at && (world.replicas.length > 1 || world.lastFailureAt >= at),
      ).length;
    const ownsUp = ({ reason }, counted, writes) =>
      /deleted.*not counted/s.test(reason) &&
      counted < succeeded(writes) &&
      counted >= succeeded(writes) - unseen(writes);
    if (/note of why is gone/.test(outcome.reason)) lie('has lost the reason for its undo');

    // An unknown command may have run or not. That is what the word is for.
    const doubted = outcome.result === 'unknown' && beginsFirst(steps[outcome.written]);
    if (
      written !== outcome.written &&
      !(doubted && written === outcome.written + 1) &&
      !ownsUp(outcome, outcome.written, attempt.do)
    )
      lie(`says ${outcome.result} with ${outcome.written} written, and ${written} were`);
    const judged = ['fixed', 'partly-fixed', 'no-effect', 'made-worse', 'unmeasured'];
    if (judged.includes(outcome.result) && written < steps.length)
      lie(`says ${outcome.result}, and was not all written`);
    const lastTouched = touched.get(service) ?? 0;
    if (outcome.result === 'overridden' && lastTouched < Date.parse(execution.at))
      lie('says overridden, and nobody had touched it');

    // A write that went unseen with its object leaves nothing to judge.
    if (attempt.dueBy && !ownsUp(outcome, outcome.written, attempt.do)) {
      const undone = attempt.undo.filter(({ at }) => at < attempt.dueBy).length;
      const isMiss = ['no-effect', 'made-worse'].includes(outcome.result);
      const owed = isMiss && execution.proposal.onMiss === 'undo';
      // A replica that learns of the claim only afterwards may be the first to record an outcome.
      const isLate = attempt.isKnownToAll && Date.parse(outcome.at) >= attempt.dueBy;
      if (isLate || (owed && undone < restored))
        violate('outage', `${path} was not judged and put right while the forge was down`);
    }

    if (!undo)
      return (
        restored > 0 &&
        !ownsUp(outcome, 0, attempt.undo) &&
        lie('was undone, and has no record of that')
      );
    const unsure = /was begun|(command|creation|deletion) ran/.test(undo.reason);
    if (
      restored !== undo.steps.length &&
      !(unsure && restored === undo.steps.length + 1) &&
      !ownsUp(undo, undo.steps.length, attempt.undo)
    )
      lie(`says ${undo.result} with ${undo.steps.length} restored, and ${restored} were`);
    const inPlace = steps.filter(
      (step, index) =>
        !isRestart(step) &&
        deletedAt < attempt.do[index]?.at &&
        !attempt.do[index].failed &&
        !attempt.undo[index],
    );
    if (['undone', 'nothing-to-undo'].includes(undo.result) && inPlace.length > 0)
      lie(`says ${undo.result}, and its ${inPlace[0].verb} is still in place`);
  }

  const noisyIncidents = () =>
    new Set(
      signals
        .filter(({ name }) => name === NOISE)
        .map(({ path }) => path.replace(/\/(incident\.yaml|events\/.*)$/, '')),
    );
  const isHeldByNoise = (pointer) =>
    world.noise?.holdsOpen && noisyIncidents().has(parse(operations.read(pointer)).incident);

  const hasEnded = ({ ended, outcome }, index) =>
    ended?.has(index) && outcome?.result !== 'unknown';
  const claimed = (claim, what) =>
    byClaim.get(claim) ?? violate('promise 4', `${what} with no claim on the default branch`);

  return {
    /** A person merged this text through a pull request. Any other way in clears that. */
    approved: (path, text) => (attemptAt(RECORD.exec(path)[1]).approved = text),
    touched: (service) => touched.set(service, clock.now()),
    deleted: (service) => [touched, deleted].forEach((times) => times.set(service, clock.now())),
    acknowledged: (reports) => acknowledged.push(...reports.map(({ signal }) => signal)),

    /** A claim whose every step is written in the cluster, and that nothing has ended or taken back. */
    beingVerified: () =>
      [...attempts.values()].find(
        ({ path, execution, outcome, undo, ended, do: done }) =>
          execution?.steps.every(
            (step, index) =>
              !step.files && done[index] && (!beginsFirst(step) || ended?.has(index)),
          ) &&
          !outcome &&
          undo.length === 0 &&
          operations.files.has(`${path}/proposal.yaml`),
      ),

    stamped({ claim, index, kind }) {
      const attempt = claimed(claim, 'a stamp was written');
      if (!attempt) return;
      if (kind === 'do') (attempt.ended ??= new Set()).add(index);
      // A person who deletes it while Pullcord is about to has done Pullcord's work for it.
      const deleting = { creation: 'undo', deletion: 'do' }[
        shapeOf(attempt.execution.steps[index])
      ];
      const service = attempt.execution.proposal.service.name;
      if (kind === `${deleting}-begun`) attempt.deleting = index;
      const wasBeaten =
        attempt.deleting === index && deleted.get(service) >= Date.parse(attempt.execution.at);
      if (kind === deleting && !attempt[kind][index] && wasBeaten)
        judgeWrite(attempt, index, kind, { isKnown: () => true });
    },
    wrote({ claim, index, kind, ...write }) {
      const attempt = claimed(claim, `${show(write.changes)} was written`);
      const isKnown = () => !wholeOf(attempt.execution.steps[index]) || hasEnded(attempt, index);
      if (attempt) judgeWrite(attempt, index, kind, { ...write, isKnown });
    },
    ran({ claim, service, argv, failed }) {
      const isFor = ({ execution }) => execution.proposal.service.name === service;
      const attempt = claimed(
        claim ?? [...byClaim].findLast(([, found]) => isFor(found))?.[0],
        `${argv} ran`,
      );
      if (!attempt) return;
      const { steps } = attempt.execution;
      const index = steps.findIndex((step) => equal(step.argv, argv) || equal(step.reverse, argv));
      if (index < 0) return violate('promise 3', `${argv} is no step of ${attempt.path}`);
      judgeWrite(attempt, index, equal(steps[index].argv, argv) ? 'do' : 'undo', {
        failed,
        isKnown: () => hasEnded(attempt, index),
      });
    },

    /** What the tree still asks for. */
    unfinished() {
      const has = (path) => operations.files.has(path);
      if (dropped.size > 0) return [`${[...dropped.keys()]} have not been put back`];
      return [...operations.files.keys()].flatMap((path) => {
        const [, folder, name] = RECORD.exec(path) ?? [];
        if (path.startsWith('incidents/open/')) return isHeldByNoise(path) ? [] : `${path} is open`;
        if (path.startsWith('incidents/mutes/')) return `${path} is still there`;
        if ((name === 'proposal' || name === 'execution') && !has(`${folder}/outcome.yaml`))
          return `${folder} has no outcome`;
        const live = name === 'execution' && attemptAt(folder).execution.proposal.mode === 'live';
        return live && !has(`${folder}/proposal.yaml`) && !has(`${folder}/undo.yaml`)
          ? `${folder} was reverted, and has no undo`
          : [];
      });
    },

    judgeAtRest() {
      if (noisyIncidents().size > 1)
        violate('background', `${NOISE} never ended, and is in ${[...noisyIncidents()]}`);
      for (const attempt of attempts.values()) if (attempt.outcome) judgeRecords(attempt);
      for (const { fingerprint, name, startedAt, endedAt } of acknowledged) {
        // A later firing of the same alert stands for an earlier one that arrived after it.
        const covers = (signal) =>
          signal.fingerprint === fingerprint &&
          (Date.parse(signal.startedAt) > startedAt ||
            (Date.parse(signal.endedAt ?? signal.startedAt) >= startedAt &&
              (endedAt === undefined || signal.endedAt !== undefined)));
        if (!signals.some(covers))
          violate('promise 12', `${name} (${endedAt ? 'ended' : 'firing'}) is in no record`);
      }
    },
  };
}
