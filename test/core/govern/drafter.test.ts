import { readFileSync } from 'node:fs';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { audit } from '../../../src/commands/audit/audit.ts';
import { encodeRecord } from '../../../src/core/api/v1/codec.ts';
import { Proposal } from '../../../src/core/api/v1/proposal.ts';
import { loadConfig } from '../../../src/core/config/load.ts';
import { decide } from '../../../src/core/govern/decide.ts';
import { passes } from '../../../src/core/govern/decision.ts';
import { draftProposal } from '../../../src/core/govern/draft.ts';
import { drafter } from '../../../src/core/govern/drafter.ts';
import { foldIncident } from '../../../src/core/incident/fold.ts';
import { stepsOutOfBounds } from '../../../src/core/verbs/bounds.ts';
import { scale } from '../../../src/core/verbs/scale.ts';
import { describeDecision } from '../../../src/present/decision.ts';
import { markdown } from '../../../src/present/style.ts';
import { offerFor, overload, rulesBroken } from '../../support/cases.ts';
import { commitFiles, localWorld } from '../../support/world.ts';

const { rules, cases } = JSON.parse(
  readFileSync(new URL('../api/v1/released/diagnoses.json', import.meta.url), 'utf8'),
);

// If this fails, raise `drafter.version` and delete the former version's folder.
it.each(Object.entries(cases))(
  'drafts what its version has always drafted: %s',
  async (name, { path, files, records }) => {
    const { config } = loadConfig(new Map(Object.entries({ ...rules, ...files })));
    const folder = Object.entries(records).map(([file, text]) => [file, { oid: file, text }]);
    const incident = foldIncident(path, new Map(folder));
    const [attempt] = incident.attempts;
    const proposal = draftProposal(incident, attempt, config);
    await expect(encodeRecord(Proposal, proposal)).toMatchFileSnapshot(
      `expected/drafter-${drafter.version}/${name}.yaml`,
    );
    const action = config.actions.find((each) => each.name === proposal.action);
    expect(stepsOutOfBounds(action, proposal, config, attempt.diagnosis.observations)).toEqual([]);
  },
);

/** An upgrade whose `scale` goes one replica further. */
function upgrade({ version = drafter.version + 1 } = {}) {
  const { draft } = scale;
  vi.spyOn(drafter, 'version', 'get').mockReturnValue(version);
  vi.spyOn(scale, 'draft').mockImplementation((step, live) => draft({ ...step, by: 3 }, live));
}
afterEach(() => vi.restoreAllMocks());

const TAMPERINGS = {
  'more replicas than the catalog allows': ({ steps }) => (steps[0].after = 50),
  'another workload': ({ steps }) => (steps[0].target.name = 'payments'),
  'another field': ({ steps }) => (steps[0].path = ['spec', 'minReadySeconds']),
  'another verb': ({ steps }) => (steps[0].verb = 'setEnv'),
  'a further step': ({ steps }) =>
    steps.push({ ...structuredClone(steps[0]), before: 4, after: 6 }),
};

describe('the audit, after an upgrade that changes drafting', () => {
  async function history() {
    const world = await localWorld();
    overload(world);
    await world.merge('catalog');
    await world.stop();
    const { records } = world.app;
    return { ...world, ...(await world.attempt('catalog')), latest: records.latest };
  }

  it('finds nothing in honest history, and says what it could not check', async () => {
    const { repository, latest } = await history();
    expect(await audit(repository, latest.commit)).toMatchObject({ findings: [], notes: [] });
    upgrade();
    expect(await audit(repository, latest.commit)).toMatchObject({
      changes: [{ verdict: 'consistent' }],
      findings: [],
      notes: [{ message: expect.stringMatching(/could not be recomputed, since an earlier/) }],
    });
  });

  it('would find fault with it, had the version not been raised', async () => {
    const { repository, latest } = await history();
    upgrade({ version: drafter.version });
    expect((await audit(repository, latest.commit)).findings).not.toEqual([]);
  });

  it('catches a step that was tampered with in both the proposal and its claim', async () => {
    const { repository, latest, path, execution } = await history();
    const text = await latest.read(`${path}/execution.yaml`);
    upgrade();
    const audited = async (tamper) => {
      await repository.push(
        repository.main,
        await repository.fetch(repository.main),
        execution.decision.rules,
      );
      const claim = parse(text);
      tamper(claim.proposal);
      claim.steps = structuredClone(claim.proposal.steps);
      await commitFiles(repository, { [claim.proposal.path]: null });
      claim.decision.rules = await commitFiles(repository, {
        [claim.proposal.path]: stringify({ version: 1, ...claim.proposal }),
      });
      const head = await commitFiles(repository, { [`${path}/execution.yaml`]: stringify(claim) });
      return (await audit(repository, head)).findings.map(({ kind }) => kind);
    };
    expect(await audited(() => undefined)).toEqual([]);
    for (const [name, tamper] of Object.entries(TAMPERINGS))
      expect(await audited(tamper), name).toContain('ungoverned');
  });
});

describe('the checks of another version', async () => {
  const { facts } = await offerFor('catalog', overload);
  function decideOn(edit) {
    const proposal = parse(facts.added.text);
    edit(proposal);
    return decide({ ...facts, added: { ...facts.added, text: stringify(proposal) } });
  }

  it.each([
    [1, 'an earlier'],
    [-1, 'a later'],
  ])('pass an honest proposal, and say what they could not check', (by, which) => {
    upgrade({ version: drafter.version + by });
    const decision = decideOn((proposal) => (proposal.prediction.novelty = true));
    expect(passes(decision)).toBe(true);
    expect(describeDecision(decision, markdown)).toContain(`since ${which} version of Pullcord`);
  });

  it.each([
    ...Object.entries(TAMPERINGS),
    ['another blast', (proposal) => (proposal.blast = 'medium')],
    ['more confidence', (proposal) => (proposal.confidence = 0.99)],
    ['an easier criterion', ({ success }) => (success.threshold = 5)],
    ['other parameters', ({ parameters }) => (parameters.add = 1)],
  ])('refuse %s', (_name, tamper) => {
    upgrade();
    expect(passes(decideOn(tamper))).toBe(false);
  });

  it('take the word of a later one for a tool that they lack, and never their own', () => {
    const [incident] = structuredClone(facts.incidents);
    const { hypotheses, observations } = incident.attempts[0].diagnosis;
    observations.push({ ...observations[0], tool: 'journal', handle: 'journal:1' });
    hypotheses[0].evidence = [{ handle: 'journal:1', shows: 'a change' }];
    expect(rulesBroken(decide({ ...facts, incidents: [incident] }))).toEqual(['evidence']);
    upgrade({ version: drafter.version - 1 });
    const decision = decide({ ...facts, incidents: [incident] });
    expect([passes(decision), decision.unchecked]).toEqual([
      true,
      expect.stringContaining('nor all of its evidence read'),
    ]);
  });

  it('are not what a proposal gets by naming another drafter, or by having a new field', () => {
    const lying = decideOn((proposal) => {
      proposal.drafter += 1;
      proposal.prediction.disturbed = [];
      proposal.prediction.baseline = 0;
    });
    expect(rulesBroken(lying)).toContain('prediction');
    expect(rulesBroken(decideOn((proposal) => (proposal.novelty = true)))).toEqual(['scope']);
  });
});

describe('the server, after an upgrade that changes drafting', () => {
  async function upgraded(before) {
    const world = await localWorld();
    overload(world);
    await before(world);
    await world.stop();
    upgrade();
    return world;
  }

  it('replaces a proposal that is open', async () => {
    const world = await upgraded((world) => world.pull('catalog'));
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'stale',
      reason: expect.stringContaining('an earlier version of Pullcord drafted it'),
    });
    await world.merge('catalog');
    expect(await world.replicas('catalog')).toBe(5);
  });

  it('does not run one that was merged meanwhile', async () => {
    const world = await upgraded((world) => world.pull('catalog'));
    const [pull] = await world.forge.openPulls();
    await world.forge.merge(pull);
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'stale' });
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('finishes one that was claimed, and undoes it', async () => {
    const world = await upgraded((world) => world.merge('catalog'));
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
    await world.revert('catalog');
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    expect(await world.replicas('catalog')).toBe(2);
  });
});
