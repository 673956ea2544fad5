import { branchOf } from '../core/api/v1/paths.ts';
import type { DiffLine } from '../core/api/v1/step.ts';
import { diffOfFiles } from '../core/edit/manifests/apply.ts';
import type { Decision } from '../core/govern/decision.ts';
import type { Incident } from '../core/incident/fold.ts';
import type { PullRequest } from '../ports/forge.ts';
import { describeDecision } from '../present/decision.ts';
import { postmortemPage } from '../present/html/postmortem.ts';
import { describeIncident } from '../present/incident.ts';
import { pullBody, pullSummary } from '../present/pull-request.ts';
import { blocks } from '../present/style.ts';
import { decidePull } from '../store/case.ts';
import { findIncident, otherPulls } from '../store/find.ts';
import { diffCommits } from '../store/git/tree.ts';
import type { Answer, CommandContext } from './shared/context.ts';

export interface DecidedPull {
  /** A suggestion of policy or a runbook belongs to none. */
  incident?: Incident;
  pull: PullRequest;
  decision: Decision;
}

/** The incident that `name` leads to, with its pull request, decided now, if one is open. */
export async function findPull(
  { records, forge, clock }: CommandContext,
  name: string,
): Promise<DecidedPull | { incident: Incident; pull?: undefined }> {
  const base = records.latest;
  const decided = async (pull: PullRequest, incident?: Incident): Promise<DecidedPull> => ({
    incident,
    pull,
    decision: await decidePull(forge, base, pull, clock.now()),
  });
  const other = otherPulls(await forge.openPulls()).find(
    ({ number }) => String(number) === name.replace('#', ''),
  );
  if (other) return decided(other);

  const { incident, pull: named } = await findIncident(base, forge, name);
  const last = incident.attempts.at(-1);
  const pull = named ?? (last && (await forge.pullFrom(branchOf(last))));
  return pull?.state === 'open' ? decided(pull, incident) : { incident };
}

/** What a pull request that is not a fix would change, since its words alone are not what gets merged. */
async function changedLines(
  { records: { repository }, forge }: CommandContext,
  pull: PullRequest,
): Promise<DiffLine[]> {
  const changes = await diffCommits(repository, await forge.mergeBase(pull), pull.head);
  const [old, now] = [new Map<string, string>(), new Map<string, string>()];
  for (const { path, before, after } of changes) {
    old.set(path, before ? await repository.readBlob(before.oid) : '');
    now.set(path, after ? await repository.readBlob(after.oid) : '');
  }
  return diffOfFiles(old, now);
}

export async function describePull(
  context: CommandContext,
  { incident, pull, decision }: DecidedPull,
  { evidence = true } = {},
): Promise<string> {
  const { records, style } = context;
  const { proposal } = decision;
  const rules = await records.latest.rules();
  const policy = rules.ok && rules.config.policies.get(incident?.opening.environment ?? '');
  const { diagnosis } = incident?.attempts.find((each) => branchOf(each) === pull.branch) ?? {};
  const describe = evidence ? pullBody : pullSummary;
  return blocks([
    style.strong(`Pull request ${pull.number}: ${pull.title}`),
    !proposal && pull.body.replace(/[^\n]+/g, (line) => style.text(line)),
    !incident && style.diff(await changedLines(context, pull)),
    incident &&
      proposal &&
      rules.ok &&
      policy &&
      diagnosis &&
      describe({ incident, diagnosis, proposal, policy, config: rules.config }, style),
    style.heading('Checks'),
    describeDecision(decision, style),
  ]);
}

/** The pull request while one waits for review, and otherwise the incident's story so far. */
export async function show(context: CommandContext, name: string): Promise<Answer> {
  const found = await findPull(context, name);
  const rules = await context.records.latest.rules();
  return {
    text: found.pull
      ? await describePull(context, found)
      : describeIncident(found.incident, context.style, rules.ok ? rules.config : undefined),
    data: found,
  };
}

export async function showPage({ records, forge }: CommandContext, name: string): Promise<string> {
  return postmortemPage((await findIncident(records.latest, forge, name)).incident);
}
