import type { Proposal } from '../api/v1/proposal.ts';
import { same } from '../base/json.ts';
import { unique } from '../base/lists.ts';
import { count } from '../base/text.ts';
import { describePeople, describeQuorums } from '../config/approvers.ts';
import type { Config } from '../config/config.ts';
import { serviceOf } from '../config/services.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import { misfitOf } from '../reason/choose.ts';
import { requiredApprovals } from './approval.ts';
import { draftProposal } from './draft.ts';
import { policyReasons } from './policy.ts';

interface Treatment {
  words: string;
  proposal?: Proposal;
}

/** How these rules would have treated the attempt when it was made. Limits and holds depend on other attempts, and are left out. */
function treatmentOf(incident: Incident, attempt: Attempt, config: Config): Treatment {
  const proposal = draftProposal(incident, attempt, config);
  if ('cannot' in proposal) return { words: `not proposed as it was (${proposal.cannot})` };
  const policy = config.policies.get(proposal.environment);
  const action = config.actions.find(({ name }) => name === proposal.action);
  const service = serviceOf(config, proposal.service.workload);
  const misfit = action && misfitOf(action, { ...proposal, service }, proposal.environment, config);
  if (!policy || misfit !== undefined) return { words: `not proposed (${misfit ?? ''})` };

  const refusals = policyReasons(proposal, config, policy, [], proposal.proposedAt).filter(
    ({ rule }) => rule !== 'kill-switch',
  );
  if (refusals.length > 0)
    return { words: `refused by ${unique(refusals.map(({ rule }) => rule)).join(' and ')}` };
  const { quorums, singleOperator } = requiredApprovals(proposal, config, policy);
  // Neither order nor case changes who may approve.
  const [first, ...others] = quorums.map(({ count, from }) => ({
    count,
    from: from && unique(from.map((name) => name.toLowerCase())).sort(),
  }));
  const by = first?.from ? ` by ${describePeople(first.from)}` : '';
  const approval = singleOperator ? 'on a merge' : `with ${count(first?.count ?? 0, 'approval')}`;
  const more = others.length > 0 ? `, and ${describeQuorums(others)}` : '';
  const consent = first?.count === 0 ? 'merging by itself' : approval + by + more;
  return { words: `${proposal.mode === 'live' ? 'live' : 'a dry run'}, ${consent}`, proposal };
}

function differenceOf(before: Treatment, after: Treatment): string | undefined {
  if (before.words !== after.words) return `was ${before.words}, and would be ${after.words}`;
  const changed = (['steps', 'success', 'onMiss'] as const).filter(
    (field) => !same(before.proposal?.[field], after.proposal?.[field]),
  );
  return changed.length > 0 ? `would have different ${changed.join(' and ')}` : undefined;
}

/** Which past proposals new rules would have decided differently, and how those ended. */
export function backtestRules(past: Incident[], before: Config, after: Config): string[] {
  const proposed = past.flatMap((incident) =>
    incident.attempts
      .filter(({ diagnosis }) => diagnosis?.choice)
      .map((attempt) => ({ incident, attempt })),
  );
  if (proposed.length === 0) return [];
  const lines = proposed.flatMap(({ incident, attempt }) => {
    const difference = differenceOf(
      treatmentOf(incident, attempt, before),
      treatmentOf(incident, attempt, after),
    );
    const ending = [attempt.outcome?.result ?? 'not yet', attempt.undo?.result]
      .filter(Boolean)
      .join(', then ');
    return difference === undefined
      ? []
      : `Backtest: ${attempt.diagnosis?.choice?.action ?? ''} for ${incident.id} ${difference}. It ended: ${ending}`;
  });
  return [
    `Backtest: ${lines.length} of the last ${count(proposed.length, 'proposal')} would have been decided differently`,
    ...lines,
  ];
}
