import { decodeRecord, RecordError } from '../api/v1/codec.ts';
import { Proposal } from '../api/v1/proposal.ts';
import { present } from '../base/lists.ts';
import { ownerOfProposal } from '../incident/fold.ts';
import { grantOf, judgeApproval, requirementOf } from './approval.ts';
import { checkContent } from './content.ts';
import {
  check,
  type Case,
  type Check,
  type Decision,
  type FileChange,
  type Reason,
} from './decision.ts';
import { otherDrafter } from './drafter.ts';
import { FORCEABLE, policyReasons } from './policy.ts';

const ONE_PROPOSAL = 'A fix adds one proposal.yaml, as Pullcord wrote it, and nothing else.';

function scope(message: string, clear = ONE_PROPOSAL): Reason {
  return { rule: 'scope', message, clear };
}

export function refuse(kind: Decision['kind'], reasons: Reason[]): Decision {
  const summary = 'There is nothing here that can be approved';
  const approval: Check = { state: 'pending', summary, reasons: [] };
  return { kind, governance: check(reasons, ''), approval, approvers: [], notes: [] };
}

// Anyone can open a pull request, so what is parsed is kept to a size that parses quickly.
/** Limit: A longer proposal fails the governance check. */
export const MAX_PROPOSAL_LENGTH = 512 * 1024;

export function readProposal(path: string, text: string): Proposal | Reason {
  if (text.length > MAX_PROPOSAL_LENGTH) return scope('The proposal is larger than 512 KiB');
  try {
    return decodeRecord(Proposal, path, text);
  } catch (error) {
    if (error instanceof RecordError) return scope(error.message);
    if (error instanceof RangeError) return scope('The proposal is nested too deeply');
    throw error;
  }
}

/** Decides a pull request that adds a proposal. */
export function decideFix(added: FileChange, facts: Case): Decision {
  const { changes, rules, claims, consent, now } = facts;
  const others = changes.filter((change) => change !== added).map(({ path }) => path);
  const { incident, attempt } = ownerOfProposal(facts.incidents, added.path);
  const proposal = readProposal(added.path, facts.added?.text ?? '');
  const config = rules.ok ? rules.config : undefined;
  const policy = incident && config?.policies.get(incident.opening.environment);
  const other = attempt && otherDrafter(attempt);

  const framing = present<Reason>(
    others.length > 0 &&
      scope(
        `It also changes ${others.slice(0, 3).join(', ')}${others.length > 3 ? ' and more' : ''}`,
      ),
    !added.after?.plain && scope('The proposal is not a plain file'),
    'rule' in proposal && proposal,
    !attempt?.diagnosis?.choice &&
      scope('The base branch has no diagnosis that chose an action for this path'),
    attempt?.outcome &&
      scope(
        `This attempt has already ended as ${attempt.outcome.result}, and outcomes are final`,
        'Ask for a new proposal with the retry or propose command.',
      ),
    !rules.ok && {
      rule: 'config',
      message: 'The rules on the base branch are not valid',
      clear:
        other === undefined
          ? 'Fix what pullcord validate reports.'
          : `Have the checks and the server run the same version, since ${other}.`,
    },
    config &&
      incident &&
      !policy && {
        rule: 'config',
        message: `There is no environment ${incident.opening.environment}`,
        clear: 'Add it to pullcord.yaml.',
      },
  );
  if ('rule' in proposal || !incident || !attempt || !config || !policy)
    return refuse('proposal', framing);

  const grant = grantOf(proposal, policy, facts.added?.setbackAt);
  const approval = judgeApproval(consent, requirementOf(proposal, policy, facts.added?.setbackAt));
  const content = checkContent(proposal, incident, attempt, config, facts.added?.basisRules);
  const reasons = [
    ...framing,
    ...content.reasons,
    ...policyReasons(proposal, config, policy, claims, now),
  ];
  const isWaived = ({ rule }: Reason): boolean => approval.brokeGlass && FORCEABLE.includes(rule);
  const remaining = reasons.filter((reason) => !isWaived(reason));
  const passed = `${proposal.forced === undefined ? '' : 'Forced: '}${proposal.action} on ${proposal.service.name} is allowed (${proposal.mode})`;
  return {
    kind: 'proposal',
    governance: check(remaining, passed),
    approval: approval.check,
    approvers: approval.approvers,
    notes: present(
      ...reasons.filter(isWaived).map(({ message }) => `Passed by force: ${message}`),
      grant === 'suspended' &&
        'Its grant to merge by itself is suspended, after a miss, a revert or a return of the trouble',
    ),
    unchecked: content.unchecked,
    proposal,
    autoMerge: grant === 'in-force',
  };
}
