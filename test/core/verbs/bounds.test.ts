import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { stepsOutOfBounds } from '../../../src/core/verbs/bounds.ts';
import { VERBS } from '../../../src/core/verbs/verbs.ts';
import { draftIn, situation } from './situations.ts';

const drafts = fc
  .sample(situation, { seed: 13, numRuns: 200 })
  .map(draftIn)
  .filter(({ steps }) => steps);

const flawsOf = (draft) => stepsOutOfBounds(draft.action, draft, draft.config, draft.observations);

const other = (value) => {
  if (typeof value === 'number') return value + 1;
  return /^\d+(Mi|Gi|m)?$/.test(value) ? `9${value}` : 'other';
};

/** Each changes one step in place. It returns false, or nothing, where it does not apply. */
const OF_EDITS = {
  'another verb': (edit) => (edit.verb = edit.verb === 'restart' ? 'cordon' : 'restart'),
  'another namespace': ({ target }) => (target.namespace = 'bank'),
  'another kind': ({ target }) => (target.kind = 'StatefulSet'),
  'another object': ({ target }) => (target.name = 'bank'),
  'another container': (edit, { container }) =>
    container && (edit.path ? (edit.path[4] = { name: 'bank' }) : (edit.container = 'bank')),
  'another path': ({ path }) => path?.splice(-1, 1, 'other'),
  'another path inside a text': (edit) => edit.path && (edit.within = ['other']),
  'another value': (edit) => edit.path && (edit.after = other(edit.after)),
  'an object that was not observed': ({ target }) => (target.uid = 'other'),
  'two values shifted together': (edit) =>
    typeof edit.before === 'number' &&
    ([edit.before, edit.after] = [edit.before + 70, edit.after + 70]),
  'a template that was not observed': ({ after }) => after?.digest && (after.digest = 'other'),
  'another command': ({ argv }) => argv?.push('--force'),
  'another reverse': (edit) => edit.argv && (edit.reverse = edit.reverse ? undefined : ['rm']),
  'another timeout': (edit) => edit.argv && (edit.timeout *= 2),
};

const OF_COMMITS = {
  'another repository': ({ manifests }) => (manifests.repository = 'bank/deploy'),
  'another branch': ({ manifests }) => (manifests.branch = 'release'),
  'a file beside the folder': ({ files: [swap] }) =>
    (swap.file = swap.file.replace('cart/', 'cart-2/')),
  'a file above the folder': ({ files: [swap] }) =>
    (swap.file = swap.file.replace('cart/', 'cart/../')),
  'another document': ({ files: [swap] }) => (swap.document = { kind: 'Secret', name: 'cart' }),
  'another path in a file': ({ files: [swap] }) => swap.path.push('other'),
  'another value in a file': ({ files: [swap] }) => (swap.after = other(swap.after)),
  'more in an added patch': ({ files: [{ path, after }] }) =>
    after?.patch && (path[1].patch = after.patch += '\nstatus: {}'),
  'an image that was not observed, in both': ({ files: [swap], shows: [edit] }) =>
    swap.path.at(-1) === 'image' && (swap.after = edit.after = 'other/cart:1'),
  'a diff that hides the change': ({ diff }) => diff.pop(),
  'an extra swap': ({ files }) => files.push({ ...files[0], path: ['other'] }),
  'a missing swap': ({ files }) => files.length > 1 && files.shift(),
};

const OF_LISTS = {
  'a missing step': (steps) => {
    const { verb } = steps.at(-1);
    return steps.splice(steps.findIndex((step) => step.verb === verb));
  },
  'a repeated step': (steps) => steps.push(steps.at(-1)),
  'an extra step': (steps) =>
    steps.push({ verb: 'exec', target: {}, container: 'app', argv: ['rm'], timeout: 1 }),
  'reordered steps': (steps) => steps.length > 1 && steps.push(steps.shift()),
};

/** Every draft that `tamper` applies to, as it leaves it. */
function tampered(tamper) {
  const all = drafts.flatMap((draft) =>
    draft.steps.flatMap((_, index) => {
      const steps = JSON.parse(JSON.stringify(draft.steps));
      // Two steps of one verb are told apart by the variable that they set.
      const authored = draft.action.steps.find(
        ({ verb, name }) =>
          verb === steps[index].verb && (!name || JSON.stringify(steps[index]).includes(name)),
      );
      return tamper(steps[index], authored, steps) ? { ...draft, steps } : [];
    }),
  );
  expect(all.length).toBeGreaterThan(0);
  return all;
}

const uncaught = (tamper) =>
  tampered(tamper)
    .filter((draft) => flawsOf(draft).length === 0)
    .map(({ steps }) => JSON.stringify(steps));

describe("a proposal's bounds", () => {
  it('hold every honest draft, of every verb, in the cluster and in git', () => {
    const steps = drafts.flatMap((draft) => draft.steps);
    // A verb that finds its own flaws is held to them in its own test.
    const bounded = VERBS.filter(({ bounds }) => bounds).map(({ name }) => name);
    expect(new Set(steps.map(({ verb }) => verb))).toEqual(new Set(bounded));
    expect(steps.filter(({ files }) => files).length).toBeGreaterThan(50);
    expect(drafts.flatMap(flawsOf)).toEqual([]);
  });

  it.each(Object.entries(OF_EDITS))('catch %s', (_, tamper) => {
    expect(uncaught((step, authored) => tamper(step.shows?.[0] ?? step, authored))).toEqual([]);
  });

  it.each(Object.entries(OF_COMMITS))('catch %s', (_, tamper) => {
    expect(uncaught((step) => step.files && tamper(step))).toEqual([]);
  });

  it.each(Object.entries(OF_LISTS))('catch %s', (_, tamper) => {
    expect(uncaught((_step, _authored, steps) => tamper(steps))).toEqual([]);
  });

  it.each([
    ['scale', 1, ({ after }) => after > 1],
    ['setResources', '1Mi', ({ path }) => path.at(-1) === 'memory'],
  ])(
    "catch the authored magnitude of %s where it passes the action's limit",
    (verb, limit, isPast) => {
      for (const draft of tampered(
        (step) => step.verb === verb && isPast(step.shows?.[0] ?? step),
      )) {
        const steps = draft.action.steps.map((step) => ({ ...step, limit }));
        expect(flawsOf({ ...draft, action: { name: 'fix', steps } }).join()).toContain(
          `(${verb}) has a value that the catalog does not allow`,
        );
      }
    },
  );

  it("catch an autoscaler that is moved from a count which only the proposal's prediction gives", () => {
    const raised = tampered((step, { by }, steps) => {
      const isMoved = step.target?.kind === 'HorizontalPodAutoscaler' && step.after > step.before;
      if (!isMoved || by === undefined) return false;
      for (const each of steps) if (each.verb === 'scale') each.after += 70;
      return true;
    });
    for (const draft of raised) {
      const prediction = { pods: { before: draft.prediction.pods.before + 70 } };
      const steps = draft.action.steps.map((step) => ({ ...step, limit: undefined }));
      expect(flawsOf({ ...draft, prediction, action: { name: 'fix', steps } })).not.toEqual([]);
    }
  });

  it('catch a commit where the catalog names no manifests', () => {
    for (const draft of tampered((step) => step.files))
      expect(flawsOf({ ...draft, config: { manifests: [] } }).join()).toContain('is a commit');
  });

  it('catch a commit of a field that git must not mention', () => {
    const asCommit = (step, _authored, steps) => {
      const { verb, target, beside, ...swap } = step;
      const manifests = { repository: 'shop/deploy', syncWithin: 9e5 };
      const document = { kind: target?.kind, name: target?.name };
      const files = [{ file: 'apps/cart/all.yaml', document, ...swap }];
      const commit = { verb, manifests, files, diff: [], shows: [step] };
      return verb === 'restart' && beside && steps.splice(steps.indexOf(step), 1, commit);
    };
    expect(uncaught(asCommit)).toEqual([]);
  });
});
