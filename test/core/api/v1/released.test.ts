import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { audit } from '../../../../src/commands/audit/audit.ts';
import { describeValidity } from '../../../../src/commands/validate.ts';
import { loadConfig } from '../../../../src/core/config/load.ts';
import { drafter } from '../../../../src/core/govern/drafter.ts';
import { auditClone } from '../../../../src/entry/audit.ts';
import { git, scratch } from '../../../support/command-line.ts';
import { commitFiles, localWorld } from '../../../support/world.ts';

const fixture = (name) => join(import.meta.dirname, 'released', name);
const { starter, pages } = JSON.parse(readFileSync(fixture('configs.json'), 'utf8'));

describe('what version 0.1.0 left', () => {
  it('audits clean', async () => {
    const dir = scratch();
    await git(dir, 'clone', '--branch=main', fixture('records-v1.bundle'), '.');
    const { changes, findings, notes } = await auditClone(dir, {});
    expect([changes.length, findings, notes]).toEqual([3, [], []]);
  });

  it('is not clean once a rollback is to something that was never seen', async () => {
    const dir = scratch();
    await git(dir, 'clone', '--branch=main', fixture('records-v1.bundle'), '.');
    const { record, commit, execution } = (await auditClone(dir, {})).changes.find(
      ({ execution }) => execution.steps[0].verb === 'rollback',
    );
    const claim = parse(await git(dir, 'show', `${commit}:${record}`));
    for (const { steps } of [claim, claim.proposal]) steps[0].after.images = ['elsewhere/cart:6'];
    const add = async (path, fields) => {
      writeFileSync(join(dir, path), stringify({ version: 1, ...fields }));
      await git(dir, 'add', path);
      await git(dir, 'commit', '--message=Tamper');
    };
    await git(dir, 'reset', '--hard', `${commit}^`);
    await git(dir, 'rm', '--cached', execution.proposal.path);
    await git(dir, 'commit', '--message=Tamper');
    await add(execution.proposal.path, claim.proposal);
    claim.decision.rules = (await git(dir, 'rev-parse', 'HEAD')).trim();
    await add(record, claim);
    expect((await auditClone(dir, {})).findings[0]).toMatchObject({
      kind: 'ungoverned',
      message: expect.stringMatching(/Step 1 of .*rollback/),
    });
  });

  it.each([['the starter', {}], ...Object.entries(pages)])('is valid: %s', (_page, files) => {
    const rules = loadConfig(new Map(Object.entries({ ...starter, ...files })));
    expect(describeValidity(rules).data.problems).toEqual([]);
  });
});

describe('rules that an earlier version took, and this one refuses', () => {
  const STRAY = 'policies/eu/freeze.yaml';
  const refused = { [STRAY]: 'tiers: {}\nfreezes: []\n' };

  it('make an open proposal stale, and it is replaced', async () => {
    const world = await localWorld();
    world.shop.setLoad('catalog', 2.4);
    await world.pull('catalog');
    await world.stop();
    const record = `${(await world.attempt('catalog')).path}/diagnosis.yaml`;
    const diagnosis = parse(await world.app.records.latest.read(record));
    diagnosis.basis = await commitFiles(world.repository, refused);
    await commitFiles(world.repository, { [STRAY]: null, [record]: stringify(diagnosis) });
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'stale' });
    await world.phase('catalog', 'proposed', 2);
  });

  it('leave only another drafter’s claim unchecked in the audit, with a note and no finding', async () => {
    const world = await localWorld();
    world.shop.setLoad('catalog', 2.4);
    await world.merge('catalog');
    await world.stop();
    const { path, execution } = await world.attempt('catalog');
    const record = `${path}/execution.yaml`;
    const claim = parse(await world.app.records.latest.read(record));
    const { repository } = world;
    await repository.push(
      repository.main,
      world.app.records.latest.commit,
      execution.decision.rules,
    );
    claim.decision.rules = await commitFiles(repository, refused);
    const head = await commitFiles(repository, { [record]: stringify(claim) });
    expect((await audit(repository, head)).findings[0]).toMatchObject({ kind: 'ungoverned' });
    const version = vi.spyOn(drafter, 'version', 'get').mockReturnValue(drafter.version + 1);
    onTestFinished(() => version.mockRestore());
    expect(await audit(repository, head)).toMatchObject({
      findings: [],
      notes: [{ record, message: expect.stringMatching(/not decided again.*freeze.yaml/) }],
    });
  });

  it.each([
    ['since its diagnosis', false],
    ['at its diagnosis too', true],
  ])('hide no forged claim, where they were broken %s', async (_, atBasis) => {
    const world = await localWorld();
    world.shop.setLoad('catalog', 2.4);
    await world.merge('catalog');
    await world.stop();
    const { repository } = world;
    const { path, execution } = await world.attempt('catalog');
    const [claim, diagnosis] = await Promise.all(
      ['execution', 'diagnosis'].map((name) =>
        world.app.records.latest.read(`${path}/${name}.yaml`),
      ),
    );
    const version = vi.spyOn(drafter, 'version', 'get').mockReturnValue(drafter.version + 1);
    onTestFinished(() => version.mockRestore());
    async function faultsWith(forge) {
      const tip = await repository.fetch(repository.main);
      await repository.push(repository.main, tip, execution.decision.rules);
      let rules = await commitFiles(repository, refused);
      const rebased = stringify({ ...parse(diagnosis), basis: rules });
      if (atBasis) rules = await commitFiles(repository, { [`${path}/diagnosis.yaml`]: rebased });
      const forged = parse(claim);
      forged.decision.rules = rules;
      forge(forged);
      const head = await commitFiles(repository, { [`${path}/execution.yaml`]: stringify(forged) });
      const { findings } = await audit(repository, head);
      return findings.filter(({ kind }) => kind === 'ungoverned').map(({ message }) => message);
    }
    expect(await faultsWith(() => undefined)).toEqual([]);
    expect(
      await faultsWith(({ steps, proposal }) => (steps[0].after = proposal.steps[0].after = 50)),
    ).toEqual(['It claims a proposal other than the one that was merged']);
    expect(
      await faultsWith(({ approvers }) => approvers.push({ id: '9', login: 'cto', bot: false })),
    ).toEqual([expect.stringMatching(/cto as approving/)]);
  });
});
