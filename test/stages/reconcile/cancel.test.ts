import { expect, it, onTestFinished } from 'vitest';
import { systemClock } from '../../../src/adapters/system/clock.ts';
import { cancelLinked, isPushed } from '../../../src/stages/reconcile/executors/linked-pull.ts';
import { commitOn } from '../../contracts/repository.ts';
import { scratch } from '../../support/command-line.ts';
import { startGitHub } from '../../support/github/index.ts';
import { manifestsOn } from '../../support/manifest-repository.ts';

it('counts a cancellation only once it has landed, past a fault and a rule against force pushes', async () => {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const repo = await github.createRepository('acme/ops', { files: { replicas: '2' } });
  repo.addRuleset({
    rules: [{ type: 'non_fast_forward' }],
    conditions: { ref_name: { include: ['~ALL'], exclude: [] } },
  });
  const target = await manifestsOn(github, systemClock, scratch()).open({});
  const [{ repository }, linked] = [target, { stamp: 'one' }];
  const base = await repository.fetch(repository.main);
  const edit = await commitOn(repository, base, { replicas: '4' });
  await repository.push('refs/heads/pullcord-edit/one', undefined, edit);
  const empty = await commitOn(repository, base, {});

  github.unwellPushes = [{}];
  await expect(cancelLinked(target, linked, empty)).rejects.toThrow('That may pass');
  expect(await isPushed(target, linked)).toBe(true);
  expect(await cancelLinked(target, linked, empty)).toBe('pushed');
  expect(await isPushed(target, linked)).toBe(false);
});
