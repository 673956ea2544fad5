import { branchOf } from '../core/api/v1/paths.ts';
import type { DiffLine } from '../core/api/v1/step.ts';
import { diffOfFiles } from '../core/edit/manifests/apply.ts';
import { decide } from '../core/govern/decide.ts';
import type { Decision } from '../core/govern/decision.ts';
import type { Incident } from '../core/incident/fold.ts';
import type { PullRequest } from '../ports/forge.ts';
import { describeDecision } from '../present/decision.ts';
import { postmortemPage } from '../present/html/postmortem.ts';
import { describeIncident } from '../present/incident.ts';
import { pullBody, pullSummary } from '../present/pull-request.ts';
import { blocks } from '../present/style.ts';
import { gatherCase, gatherPull } from '../store/case.ts';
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
    decision: decide(await gatherCase(base, await gatherPull(forge, base, pull), clock.now())),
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
  const texts = async (side: 'before' | 'after'): Promise<Map<string, string>> =>
    new Map(
      await Promise.all(
        changes.map(
          async (change) =>
            [change.path, change[side] ? await repository.readBlob(change[side].oid) : ''] as const,
        ),
      ),
    );
  return diffOfFiles(await texts('before'), await texts('after'));
}

export async function describePull(
  context: CommandContext,
  { incident, pull, decision }: DecidedPull,
  { evidence = true } = {},
): Promise<string> {
  const { records, style } = context;
  const { proposal } = decision;
  const rules = await records.latest.rules();
  const policy = rules.ok
    ? rules.config.policies.get(incident?.opening.environment ?? '')
    : undefined;
  const diagnosis = incident?.attempts.find(
    (attempt) => branchOf(attempt) === pull.branch,
  )?.diagnosis;
  const pitch = incident &&
    proposal &&
    policy &&
    diagnosis && { incident, diagnosis, proposal, policy };
  return blocks([
    style.strong(`Pull request ${pull.number}: ${pull.title}`),
    !proposal &&
      pull.body
        .split('\n')
        .map((line) => style.text(line))
        .join('\n'),
    !incident && style.diff(await changedLines(context, pull)),
    pitch && (evidence ? pullBody : pullSummary)(pitch, style),
    style.heading('Checks'),
    describeDecision(decision, style),
  ]);
}

/** The pull request while one waits for review, and otherwise the incident's story so far. */
export async function show(context: CommandContext, name: string): Promise<Answer> {
  const found = await findPull(context, name);
  return {
    text: found.pull
      ? await describePull(context, found)
      : describeIncident(found.incident, context.style),
    data: found,
  };
}

export async function showPage({ records, forge }: CommandContext, name: string): Promise<string> {
  return postmortemPage((await findIncident(records.latest, forge, name)).incident);
}
