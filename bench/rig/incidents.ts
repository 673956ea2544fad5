import type { Snapshot } from '../../src/store/snapshot.ts';
import type { Repo } from './github.ts';
import { alertOn, type Pullcord } from './pullcord.ts';
import { eventually } from './tools.ts';

export interface Scene {
  running: Pullcord;
  repo: Repo;
  latest: () => Promise<Snapshot>;
}

/** Takes incidents from alert to close. Those on `fixed` get a pull request, which is approved, merged and run. */
export async function handleIncidents(
  { running, repo, latest }: Scene,
  round: number,
  declined: string[],
  fixed: string[],
): Promise<void> {
  const alerts = [
    ...declined.map((name) => alertOn(name, 'Trouble', round)),
    ...fixed.map((name) => alertOn(name, 'Overloaded', round)),
  ];
  const known = repo.pulls.length;
  const allOpen =
    (test: (attempt: { diagnosis?: { declined?: object }; execution?: object }) => unknown) =>
    async (): Promise<boolean> =>
      (await (await latest()).open()).incidents.filter(({ attempts }) => attempts.some(test))
        .length === alerts.length;

  await running.send(alerts);
  for (const name of fixed) {
    const { number } = await eventually('a pull request', () =>
      repo.pulls.slice(known).find(({ title }) => title.startsWith(`scale-up on ${name} `)),
    );
    repo.review(number, 'reviewer');
    await repo.merge(number, 'oncall', { method: 'squash' });
  }
  await eventually(
    'declines and claims',
    allOpen(({ diagnosis, execution }) => diagnosis?.declined ?? execution),
    20,
  );
  await running.send(alerts.map((alert) => ({ ...alert, status: 'resolved' })));
  await eventually(
    'the incidents to close',
    async () => (await (await latest()).list('incidents/open')).length === 0,
    20,
  );
}
