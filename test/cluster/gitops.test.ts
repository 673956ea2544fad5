import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { expect, it, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { systemClock } from '../../src/adapters/system/clock.ts';
import { parseImage } from '../../src/core/edit/manifests/locate.ts';
import { documentsIn } from '../../src/core/edit/yaml-text.ts';
import { git, scratch } from '../support/command-line.ts';
import { startGitHub } from '../support/github/index.ts';
import { manifestsOn, protectedRepository } from '../support/manifest-repository.ts';
import { askedFiles, runStages } from './support/asking.ts';
import {
  apply,
  createNamespace,
  deleteNamespace,
  eventually,
  kubectl,
  program,
  setting,
} from './support/cluster.ts';
import { authored, idler, read, settled, stampsOn } from './support/workloads.ts';

const namespace = `gitops-${Date.now().toString(36)}`;
const GOOD = parseImage(setting('TEST_NODE_IMAGE'));
const BAD_TAG = 'never-built';

function workloadOf(name, image = `${GOOD.name}:${GOOD.tag}`) {
  const workload = idler('Deployment', namespace, name);
  // So that the bad release takes over whole, and an undo can be seen to bring it back.
  workload.spec.strategy = { type: 'Recreate' };
  Object.assign(workload.spec.template.spec.containers[0], { image, imagePullPolicy: 'Never' });
  return workload;
}

const output = async (name, ...args) => (await promisify(execFile)(program(name), args)).stdout;
const yaml = (...args) => stringify(workloadOf(...args), { aliasDuplicateObjects: false });

/** `release` is the one file that a release changes, and `marks` is what the controller puts on what it applies. */
const SERVICES = {
  plain: {
    source: { path: 'plain' },
    release: (tag) => ({
      'plain/app.yaml': `# Kept as it is.\n${yaml('plain', `${GOOD.name}:${tag}`)}`,
    }),
    render: (root) => git(root, 'show', 'HEAD:plain/app.yaml'),
    marks: {
      annotations: { 'argocd.argoproj.io/tracking-id': `shop:apps/Deployment:${namespace}/plain` },
    },
  },
  kustomized: {
    source: { path: 'overlays/production' },
    files: {
      'base/kustomization.yaml': 'resources: [app.yaml]\n',
      'base/app.yaml': yaml('kustomized', 'app'),
    },
    release: (tag) => ({
      'overlays/production/kustomization.yaml': `resources:\n- ../../base\nimages:\n- name: app\n  newName: ${GOOD.name}\n  newTag: ${tag} # set by the pipeline\n`,
    }),
    render: (root) => output('kustomize', 'build', join(root, 'overlays/production')),
    marks: { labels: { app: 'kustomized', 'kustomize.toolkit.fluxcd.io/name': 'apps' } },
  },
  charted: {
    source: { path: 'values/production.yaml', keys: { imageTag: 'image.tag' } },
    files: {
      'chart/Chart.yaml': 'apiVersion: v2\nname: app\nversion: 1.0.0\n',
      'chart/templates/app.yaml': yaml('charted', `${GOOD.name}:{{ .Values.image.tag }}`),
    },
    release: (tag) => ({
      'values/production.yaml': `image:\n    tag: '${tag}'\n\nunrelated: true\n`,
    }),
    render: (root) =>
      output('helm', 'template', join(root, 'chart'), '-f', join(root, 'values/production.yaml')),
    marks: { labels: { app: 'charted', 'helm.toolkit.fluxcd.io/name': 'charted' } },
  },
};
const forEach = (work) =>
  Promise.all(Object.entries(SERVICES).map(([name, service]) => work(name, service)));
const releases = (tag) =>
  Object.assign({}, ...Object.values(SERVICES).map(({ release }) => release(tag)));

/** Stands in for Argo CD and Flux: it applies a commit one round after it sees it, and puts back whatever has drifted. */
async function startApplyLoop(repo) {
  const root = scratch();
  await git(root, 'clone', repo.dir, '.');
  let [running, seen, objects] = [true, undefined, []];
  const loop = (async () => {
    while (running) {
      if (objects.length > 0) await apply(...objects);
      if (seen !== repo.branches.get('main')) {
        seen = repo.branches.get('main');
        await git(root, 'pull');
        objects = await forEach(async (_, { render, marks }) => {
          const object = documentsIn(await render(root)).find(Boolean);
          return { ...object, metadata: { ...object.metadata, ...marks } };
        });
      }
      await sleep(2000);
    }
  })();
  onTestFinished(() => {
    running = false;
    return loop;
  });
}

it('rolls back plain YAML, a kustomization and Helm values through a protected repository, and undoes each', async (context) => {
  await createNamespace(namespace);
  onTestFinished(() => deleteNamespace(namespace));
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const files = Object.assign(
    releases(GOOD.tag),
    ...Object.values(SERVICES).map((each) => each.files),
  );
  const repo = await protectedRepository(github, 'acme/manifests', files);
  await startApplyLoop(repo);
  const tagOf = async (name) =>
    parseImage((await read(workloadOf(name))).spec.template.spec.containers[0].image).tag;
  await forEach((name) => settled(workloadOf(name)));

  await repo.commit('developer', 'release', releases(BAD_TAG), { from: 'main' });
  const { number } = await repo.openPull('developer', 'release');
  repo.review(number, 'reviewer');
  await repo.merge(number, 'developer');
  await forEach((name) =>
    eventually(async () =>
      expect(await kubectl('-n', namespace, 'get', 'pods', `-lapp=${name}`, '-ojson')).toContain(
        BAD_TAG,
      ),
    ),
  );

  // A change made in the cluster does not last here.
  await kubectl('-n', namespace, 'scale', 'deployment/plain', '--replicas=0');
  await eventually(async () => (await read(workloadOf('plain'))).spec.replicas === 1);

  const manifests = await forEach((service, { source }) => ({
    service,
    repository: repo.fullName,
    ...source,
  }));
  const { alertOn, app } = await runStages(
    context,
    askedFiles(namespace, { 'roll-back': [{ verb: 'rollback' }] }, { manifests }),
    { manifests: manifestsOn(github, systemClock, scratch()) },
  );

  await forEach(async (name, { release }) => {
    const [file] = Object.keys(release(''));
    /** Nothing moves until a person there approves. Then Pullcord merges, and that one line is all that changes. */
    async function approveLinked(title, from, to) {
      const pull = await eventually(
        () => repo.pulls.find((found) => found.title.startsWith(title)) ?? false,
      );
      await sleep(2500);
      expect([pull.state, await repo.read(file), await tagOf(name)]).toEqual([
        'open',
        release(from)[file],
        from,
      ]);
      repo.review(pull.number, 'reviewer');
      await eventually(async () => expect(await tagOf(name)).toBe(to));
      expect(await repo.read(file)).toBe(release(to)[file]);
    }
    const bad = await authored(workloadOf(name));
    const { ask, clear } = await alertOn(workloadOf(name));
    const attempt = await ask('roll-back');
    await attempt.merge();
    await approveLinked(`Rollback ${name}`, BAD_TAG, GOOD.tag);
    await clear();
    expect(await attempt.record('outcome')).toMatchObject({ result: 'fixed', written: 1 });

    await attempt.revert();
    await approveLinked(`Undo rollback ${name}`, GOOD.tag, BAD_TAG);
    expect(await attempt.record('undo')).toMatchObject({ result: 'undone', verified: true });
    expect([await authored(workloadOf(name)), await stampsOn(workloadOf(name))]).toEqual([bad, []]);
  });

  expect(app.stalled()).toEqual([]);
  expect(repo.pulls).toHaveLength(7);
  expect(await git(repo.dir, 'diff', repo.pull(number).mergeCommit, 'main')).toBe('');
  await git(repo.dir, 'fsck', '--strict');
});
