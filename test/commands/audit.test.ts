import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { parse as parseCsv } from 'csv-parse/sync';
import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { createBareRepository } from '../../src/adapters/git/bare.ts';
import { localForge } from '../../src/adapters/local/forge.ts';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { audit as auditHistory } from '../../src/commands/audit/audit.ts';
import { auditClone } from '../../src/entry/audit.ts';
import { createProgram } from '../../src/entry/cli/program.ts';
import { auditCsv } from '../../src/present/audit.ts';
import { githubWorld } from '../support/github-world.ts';
import { memoryRepository } from '../support/memory-repository.ts';
import { commitFiles, OPERATOR, shopFiles, START, startWorld } from '../support/world.ts';

const home = mkdtempSync(join(tmpdir(), 'pullcord-test-'));
afterAll(() => rmSync(home, { recursive: true, force: true }));
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
  process.exitCode = undefined;
});

function cloneOf(origin, ...options) {
  const dir = mkdtempSync(join(home, 'clone-'));
  const identity = ['-c', 'user.name=oncall', '-c', 'user.email=oncall@shop.example'];
  const env = { ...process.env, GIT_CONFIG_GLOBAL: '/dev/null' };
  const git = (...args) =>
    execFileSync('git', [...identity, ...args], { cwd: dir, env, stdio: 'pipe' })
      .toString()
      .trim();
  git('clone', ...options, origin, '.');
  return {
    dir,
    git,
    read: (path) => readFileSync(join(dir, path), 'utf8'),
    commit(files) {
      for (const [path, text] of Object.entries(files)) {
        mkdirSync(dirname(join(dir, path)), { recursive: true });
        if (text === null) rmSync(join(dir, path));
        else writeFileSync(join(dir, path), text);
      }
      git('add', '--all');
      git('commit', '--message', 'Tidy up');
      return git('rev-parse', 'HEAD');
    },
  };
}

/** Rewinds to just before a claim, and commits an altered one in its place. */
function forge(clone, { record, commit }, alter, prepare = () => undefined) {
  const execution = parse(clone.git('show', `${commit}:${record}`));
  clone.git('reset', '--hard', `${commit}^`);
  execution.decision.rules = prepare() ?? execution.decision.rules;
  alter(execution);
  return clone.commit({ [record]: stringify(execution) });
}

it('confirms a merge, a squash and a rebase, and only GitHub exposes a consistent forgery', async () => {
  const world = await githubWorld();
  const { repo, github } = world;
  const methods = { catalog: 'merge', cart: 'squash', search: 'rebase' };
  const pulls = new Map();
  for (const service in methods) world.shop.setLoad(service, 2.4);
  for (const service in methods) pulls.set(service, (await world.pull(service)).number);
  for (const [service, number] of pulls) {
    repo.review(number, 'reviewer');
    await repo.merge(number, 'oncall', { method: methods[service] });
  }
  await world.noticed();
  await world.stop();
  const clone = cloneOf(repo.dir);
  clone.git('remote', 'set-url', 'origin', repo.url);
  vi.stubEnv('GH_ENTERPRISE_TOKEN', github.tokenFor('reader'));

  const { changes, findings, notes } = await auditClone(clone.dir, { online: true });
  expect([findings, notes]).toEqual([[], []]);
  expect(changes.map(({ verdict }) => verdict)).toEqual(['confirmed', 'confirmed', 'confirmed']);

  const commit = forge(clone, changes[0], ({ approvers, consent }) => {
    for (const account of [approvers[0], consent.reviews[0].by])
      Object.assign(account, { id: '999', login: 'lead' });
    consent.merge.by.id = '999';
  });
  expect((await auditClone(clone.dir, {})).findings).toEqual([]);
  expect((await auditClone(clone.dir, { online: true })).findings).toMatchObject([
    { commit, kind: 'unconfirmed', message: expect.stringContaining('oncall merged') },
    { commit, kind: 'unconfirmed', message: expect.stringContaining("not show lead's approval") },
  ]);
});

describe('an audit of a clone', () => {
  const origin = join(home, 'origin.git');
  let [clone, claim, attempt, tip] = [];
  const at = (name) => `${attempt}/${name}.yaml`;
  const findings = async () =>
    (await auditClone(clone.dir, {})).findings.map(({ kind, record, commit }) => [
      kind,
      record,
      commit,
    ]);

  /** One fix on catalog, merged by its single operator and verified. */
  async function makeHistory() {
    const [clock, repository] = [new SimulatedClock(START), await createBareRepository(origin)];
    await commitFiles(repository, shopFiles());
    const operator = localForge(repository, clock, OPERATOR);
    const ports = { repository, forge: localForge(repository, clock) };
    const world = await startWorld(clock, () => ports);
    world.shop.setLoad('catalog', 2.4);
    await operator.merge(await world.until(async () => (await operator.openPulls())[0]));
    await world.record('catalog', 'outcome');
    await world.stop();
    clone = cloneOf(origin);
    [claim] = (await auditClone(clone.dir, {})).changes;
    [attempt, tip] = [dirname(claim.record), clone.git('rev-parse', 'HEAD')];
  }
  beforeEach(async () => void (clone ? clone.git('reset', '--hard', tip) : await makeHistory()));

  it('names a record that was edited, even once it is put back', async () => {
    const text = clone.read(at('outcome'));
    const edit = clone.commit({ [at('outcome')]: text.replace('fixed', 'failed') });
    clone.commit({ [at('outcome')]: text });
    expect(await findings()).toContainEqual(['edited', at('outcome'), edit]);
  });

  it('names a removal once, at the commit that made it and not at its merge', async () => {
    const removal = clone.commit({ [at('diagnosis')]: null });
    clone.git('reset', '--hard', tip);
    clone.git('merge', '--no-ff', removal);
    expect(await findings()).toEqual([['removed', at('diagnosis'), removal]]);
  });

  it("follows a pull's second parent, and sees a record that the merge drops", async () => {
    clone.git('reset', '--hard', `${claim.commit}^`);
    clone.commit({ 'NOTES.md': 'Written offline.\n' });
    clone.git('merge', tip);
    expect(await auditClone(clone.dir, {})).toMatchObject({ changes: [claim], findings: [] });

    clone.git('rm', at('outcome'));
    clone.git('commit', '--amend', '--no-edit');
    expect(await findings()).toEqual([['removed', at('outcome'), clone.git('rev-parse', 'HEAD')]]);
  });

  it('names a proposal that was edited after its claim, and lets one be reverted', async () => {
    const edit = clone.commit({ [at('proposal')]: `${clone.read(at('proposal'))}# more\n` });
    clone.commit({ [at('proposal')]: null });
    expect(await findings()).toEqual([['edited', at('proposal'), edit]]);
  });

  it('names an unreadable record, writes with no execution, and an undo with no revert', async () => {
    const { steps, at: time } = parse(clone.read(claim.record));
    const undo = { version: 1, at: time, result: 'undone', reason: 'reverted', steps };
    const [stray, broken] = ['2/outcome', '3/execution'].map(
      (name) => `${dirname(attempt)}/${name}.yaml`,
    );
    const commit = clone.commit({
      [at('undo')]: stringify(undo),
      [stray]: clone.read(at('outcome')),
      [broken]: '<<<<<<< HEAD\n',
    });
    expect(await findings()).toEqual([
      ['ungoverned', at('undo'), commit],
      ['ungoverned', stray, commit],
      ['unreadable', broken, commit],
    ]);
  });

  it.each([
    ['steps', (execution) => (execution.steps[0].after = 40), 'steps are not those'],
    ['time', (execution) => (execution.at = '2026-04-01T00:00:00Z'), 'expired'],
    ['backdating', (execution) => (execution.at = '2026-03-09T00:00:00Z'), 'before its merge'],
    ['approvers', (execution) => (execution.approvers[0].login = 'lead'), 'names lead'],
    ['rules', (execution) => (execution.decision.rules = 'a'.repeat(40)), 'rules at aaaaaaa'],
    ['merge', (execution) => delete execution.consent.merge, 'records no merge'],
  ])('refuses a claim with forged %s', async (_name, alter, reason) => {
    const commit = forge(clone, claim, alter);
    const audit = await auditClone(clone.dir, {});
    expect(audit.changes).toMatchObject([{ verdict: 'failed' }]);
    expect(audit.findings[0]).toMatchObject({ commit, message: expect.stringContaining(reason) });
  });

  it('accepts a proposal that took several commits, but not one that came with another change', async () => {
    const proposal = { [at('proposal')]: clone.read(at('proposal')) };
    const arrivingAs = (...commits) =>
      forge(
        clone,
        claim,
        () => undefined,
        () => {
          clone.git('reset', '--hard', 'HEAD^');
          return commits.map(clone.commit).at(-1);
        },
      );
    arrivingAs({ [at('proposal')]: 'draft', 'NOTES.md': '' }, proposal, { 'NOTES.md': null });
    expect(await findings()).toEqual([]);
    const commit = arrivingAs({ ...proposal, 'NOTES.md': '' });
    expect(await findings()).toEqual([['ungoverned', claim.record, commit]]);
  });

  it('lists a blocked merge without failing', async () => {
    const outcome = { ...parse(clone.read(at('outcome'))), result: 'blocked', written: 0 };
    clone.git('reset', '--hard', `${claim.commit}^`);
    const commit = clone.commit({ [at('outcome')]: stringify(outcome) });
    expect(await auditClone(clone.dir, {})).toMatchObject({ blocked: [{ commit }], findings: [] });
  });

  it('refuses a shallow clone', async () => {
    const { dir } = cloneOf(`file://${origin}`, '--depth=1');
    await expect(auditClone(dir, {})).rejects.toThrow('git fetch --unshallow');
  });

  it('marks a forced change in CSV, and keeps a formula as text', async () => {
    const audit = structuredClone(await auditClone(clone.dir, {}));
    audit.changes[0].execution.proposal.forced = '\n=1+1';
    expect(parseCsv(auditCsv(audit), { columns: true, bom: true })).toMatchObject([
      { approvers: 'oncall', service: 'catalog', forced: 'true', forcedReason: "'=1+1" },
    ]);
  });

  it('filters by day and service, and exits 1 naming the record and the commit', async () => {
    async function run(...args) {
      const write = vi.spyOn(process.stdout, 'write').mockImplementation(() => true);
      process.exitCode = 0;
      await createProgram().parseAsync(['audit', clone.dir, ...args], { from: 'user' });
      return [process.exitCode, write.mock.lastCall[0]];
    }
    const listed = async (...args) => JSON.parse((await run('--json', ...args))[1]).changes.length;
    expect(await listed('--since', '2026-03-10', '--until', '2026-03-10')).toBe(1);
    expect(await listed('--since', '2026-03-11')).toBe(0);
    expect(await listed('--service', 'cart')).toBe(0);
    await expect(run('--service', 'Catalog')).rejects.toThrow('Did you mean "catalog"?');

    const commit = clone.commit({ [at('outcome')]: null });
    const [code, text] = await run();
    expect(code).toBe(1);
    expect(text).toContain(at('outcome'));
    expect(text).toContain(commit.slice(0, 12));
    expect(await run('--service', 'cart')).toEqual([
      0,
      expect.stringContaining('leaves out 1 finding'),
    ]);
  });
});

it('finds a setback that was removed, which would lift a suspension', async () => {
  const repository = memoryRepository();
  const record = `incidents/setbacks/production.catalog.scale-up/${START}`;
  await commitFiles(repository, shopFiles({ files: { [record]: 'an attempt\n' } }));
  const commit = await commitFiles(repository, { [record]: null });
  expect((await auditHistory(repository, commit)).findings).toMatchObject([
    { kind: 'removed', record, commit },
  ]);
});
