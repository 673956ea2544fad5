import { afterEach, beforeEach, describe, expect, it } from 'vitest';
import { audit } from '../../../src/commands/audit/audit.ts';
import { rbac } from '../../../src/commands/rbac.ts';
import { show } from '../../../src/commands/show.ts';
import { jsonSchemas } from '../../../src/core/config/json-schema.ts';
import { drafter } from '../../../src/core/govern/drafter.ts';
import { stepsOutOfBounds } from '../../../src/core/verbs/bounds.ts';
import { VERBS } from '../../../src/core/verbs/verbs.ts';
import { parsedConfigs } from '../../../src/store/rules/in-force.ts';
import { calm, CATALOG, overloaded } from '../../support/actions.ts';
import { ACTION, loadWith, problemsWith } from '../../support/config-files.ts';
import { setMinReady } from './set-min-ready.ts';

const [builtIn, version] = [VERBS.length, drafter.version];
function forget() {
  VERBS.splice(builtIn);
  drafter.version = version;
  parsedConfigs.clear();
}
beforeEach(() => void VERBS.push(setMinReady));
afterEach(forget);

const catalogWith = (...steps) => ({
  'catalogs/actions.yaml': ACTION.replace('{ verb: scale, by: $add }', () =>
    steps.map((fields) => `{ verb: setMinReady, ${fields} }`).join('\n      - '),
  ),
});

const STEP = { verb: 'setMinReady', seconds: 30 };
const seconds = async ({ shop }) => (await shop.cluster.get(CATALOG)).spec.minReadySeconds;
const auditOf = async ({ repository }) =>
  audit(repository, await repository.fetch(repository.main));

async function run(world) {
  await world.merge('catalog');
  await world.phase('catalog', 'running');
  calm(world);
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed', written: 1 });
  expect(await seconds(world)).toBe(30);
}

async function revert(world) {
  await world.revert('catalog');
  expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone', verified: true });
  expect(await seconds(world)).toBeUndefined();
}

describe('a verb that is defined in one file, and added to the list', () => {
  it('is validated by its own schema and checks, and is unknown once it leaves the list', () => {
    expect(problemsWith(catalogWith('seconds: $add'))).toEqual([]);
    expect(problemsWith(catalogWith('seconds: $add', 'secnds: -1'))).toEqual([
      'catalogs/actions.yaml:11: unknown key "secnds". Did you mean "seconds"?',
      'catalogs/actions.yaml:11: an earlier step already edits the wait for a new pod. Keep one of the two steps, or make them separate actions.',
      'catalogs/actions.yaml:11: a wait cannot be negative. Use at least 0.',
    ]);
    expect(JSON.stringify(jsonSchemas().catalog)).toContain(setMinReady.description);
    forget();
    expect(problemsWith(catalogWith('seconds: $add')).join()).toContain(
      'unknown verb "setMinReady"',
    );
  });

  it('gets its permissions from rbac', () => {
    const patched = (files) =>
      rbac(loadWith(files), { values: true })
        .data.rbac.roles.flatMap(({ rules }) => rules)
        .flatMap(({ verbs, resources }) => (verbs.includes('patch') ? resources : []));
    expect(patched({ 'catalogs/actions.yaml': 'actions: []' })).toEqual([]);
    expect(patched(catalogWith('seconds: $add'))).toEqual([
      'daemonsets',
      'deployments',
      'statefulsets',
    ]);
  });

  it('is proposed in its own words, runs when merged, and is undone by a revert', async () => {
    const world = await overloaded([STEP]);
    const { body } = await world.pull('catalog');
    expect(body).toContain('- seconds to wait for a new pod: not set');
    expect(body).toContain('+ seconds to wait for a new pod: 30');
    expect(body).toContain('no other service should notice');
    await run(world);
    await revert(world);
    expect((await auditOf(world)).findings).toEqual([]);

    const { execution, diagnosis } = await world.attempt('catalog');
    const flaws = (step) =>
      stepsOutOfBounds(
        { name: 'fix', steps: [step] },
        execution.proposal,
        { manifests: [] },
        diagnosis.observations,
      );
    expect(flaws(STEP)).toEqual([]);
    expect(flaws({ ...STEP, seconds: 10 })).toEqual([
      'Step 1 of fix (setMinReady) has a value that the catalog does not allow',
    ]);
  });

  it('leaves records that a version without it can show, audit and undo', async () => {
    drafter.version++;
    const world = await overloaded([STEP]);
    await run(world);
    const { id } = await world.incident('catalog');
    await world.commit({ 'catalogs/fix.yaml': null });
    await world.stop();
    forget();
    // A copy, since what was read from a repository is remembered with it.
    const repository = { ...world.repository };
    await world.start({ repository });

    expect((await show(await world.context(), id)).text).toContain('minReadySeconds not set → 30');
    await revert(world);
    const report = await auditOf({ repository });
    expect(report.findings).toEqual([]);
    expect(JSON.stringify(report)).toMatch(/It was not decided again.*unknown verb/);
  });
});
