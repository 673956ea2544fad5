import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { parseAddress } from '../../../src/adapters/github/address.ts';
import { tokenClient } from '../../../src/adapters/github/client.ts';
import { connectGitHub } from '../../../src/adapters/github/forge.ts';
import { remoteObjects } from '../../../src/adapters/github/objects.ts';
import { systemClock } from '../../../src/adapters/system/clock.ts';
import { TooLarge } from '../../../src/ports/repository.ts';
import { AUTHOR } from '../../../src/present/commit.ts';
import { changeTree } from '../../../src/store/git/tree.ts';
import { Snapshot } from '../../../src/store/snapshot.ts';
import { CATALOG, overloaded } from '../../support/actions.ts';
import { git, scratch } from '../../support/command-line.ts';
import { githubWorld } from '../../support/github-world.ts';
import { startGitHub } from '../../support/github/index.ts';
import { SIGNER } from '../../support/github/signing.ts';
import { manifestsOn, protectedRepository } from '../../support/manifest-repository.ts';
import { START } from '../../support/world.ts';

const SIGNED = { rules: [{ type: 'required_signatures' }] };
const EVERY_BRANCH = { conditions: { ref_name: { include: ['~ALL'], exclude: [] } } };
const FILE = 'app/catalog.yaml';
const manifest = (replicas) =>
  `kind: Deployment # é\r\nmetadata: { name: catalog }\r\nspec:\r\n  replicas: ${replicas}\r\n`;

it("signs a proposal so that a person can merge it, and authors records as the App's bot", async () => {
  const world = await githubWorld({ webhooks: false, skipIdleFetches: true });
  const { github, repo } = world;
  const app = { actor_type: 'Integration', actor_id: github.app.id, bypass_mode: 'always' };
  repo.addRuleset({ ...SIGNED, bypass_actors: [app] });
  const { number, head } = await world.overload();
  const { id, login } = github.addUser(github.app.login);
  const bot = `${id}+${login}@users.noreply.127.0.0.1`;
  expect(await git(repo.dir, 'log', '-1', '--format=%an %ae %ce', 'main')).toBe(
    `${login} ${bot} ${bot}`,
  );
  expect(await git(repo.dir, 'log', '-1', '--format=%an %ce', head.sha)).toBe(`${login} ${SIGNER}`);
  await world.approveAndMerge(number);
  expect(await world.record('catalog', 'execution')).toMatchObject({ pullRequest: number });
});

describe('a manifest repository', () => {
  let github, world;
  const now = () => world?.clock.now() ?? START;
  const connect = () =>
    manifestsOn(github, { now, at: (...args) => world.clock.at(...args) }, scratch());
  const made = () =>
    github.requests.filter(({ operation }) => operation === 'git/create-commit').length;
  beforeAll(async () => void (github = await startGitHub({ now })));
  afterAll(() => github.close());

  async function commitOn(repository, parent, files) {
    const tree = await changeTree(repository, (await repository.readCommit(parent)).tree, files);
    return repository.writeCommit({
      tree,
      parents: [parent],
      message: 'Edit\n',
      author: AUTHOR,
      at: START,
    });
  }

  it('has nothing signed until a rule asks, and then takes only one of two pushes from a commit', async () => {
    const repo = await github.createRepository('acme/direct', { files: { gone: '', [FILE]: '' } });
    const open = async () => (await connect().open({ repository: repo.fullName })).repository;
    const [one, other] = [await open(), await open()];
    const { main } = one;
    const push = async (by, from, files) => by.push(main, from, await commitOn(by, from, files));
    await push(one, await one.fetch(main), { plain: '' });
    expect(made()).toBe(0);

    repo.addRuleset(SIGNED);
    await push(one, await one.fetch(main), { gone: null, [FILE]: manifest(3) });
    await push(other, await other.fetch(main), {});
    expect([await repo.read('gone'), await repo.read(FILE)]).toEqual([undefined, manifest(3)]);
    const [base] = await Promise.all([one.fetch(main), other.fetch(main)]);
    const answers = await Promise.all([push(one, base, { a: '1' }), push(other, base, { a: '2' })]);
    expect(answers.toSorted()).toEqual(['moved', 'pushed']);
    expect(await git(repo.dir, 'log', '-3', '--format=%ce')).toBe(
      [SIGNER, SIGNER, SIGNER].join('\n'),
    );
  });

  it.each([
    ['its default branch', {}],
    ['every branch', EVERY_BRANCH],
  ])(
    'takes a fix by a linked pull request, with signatures required on %s',
    async (name, where) => {
      const repo = await protectedRepository(github, `acme/${name.split(' ')[0]}`, {
        [FILE]: manifest(2),
      });
      repo.addRuleset({ ...SIGNED, ...where });
      world = undefined;
      world = await overloaded([{ verb: 'scale', by: 2 }], {
        manifests: [{ service: 'catalog', repository: repo.fullName, path: 'app' }],
        ports: { manifests: connect() },
        prepare: (cluster) =>
          cluster.edit(CATALOG, ({ metadata }) => {
            metadata.labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
          }),
      });
      await world.merge('catalog');
      repo.review(repo.pulls[0].number, 'reviewer');
      await world.pass('30s');
      expect(await repo.read(FILE)).toBe(manifest(4));
    },
  );

  it("authors a terminal's commit as its person, or as nobody while the API fails", async () => {
    const repo = await github.createRepository('acme/ops', {
      files: { start: '' },
      collaborators: { oncall: 'write' },
    });
    const client = tokenClient(parseAddress(repo.url), github.tokenFor('oncall'), {
      clock: systemClock,
    });
    async function author() {
      const { repository } = await connectGitHub(client, scratch(), 'main');
      const commit = await commitOn(repository, await repository.fetch(repository.main), {});
      return (await repository.readCommit(commit)).author;
    }
    github.failNext({ match: 'GET /user' });
    expect(await author()).toEqual(AUTHOR);
    expect(await author()).toMatchObject({ name: 'oncall' });
  });

  it('is read through the API with no file fetched that is too large', async () => {
    const repo = await github.createRepository('acme/large', { files: { large: 'x'.repeat(100) } });
    const objects = remoteObjects(
      tokenClient(parseAddress(repo.url), github.installationToken(), { clock: systemClock }),
    );
    const { oid } = await new Snapshot(objects, repo.branches.get('main')).entry('large');
    await expect(objects.readBlob(oid, 99)).rejects.toThrow(TooLarge);
    expect(github.requests.at(-1).operation).toBe('git/get-tree');
  });
});
