import { decodeRecord, RecordError } from '../api/v1/codec.ts';
import { Proposal } from '../api/v1/proposal.ts';
import { present } from '../base/lists.ts';
import { ownerOfProposal } from '../incident/fold.ts';
import { grantOf, judgeApproval, requiredApprovals } from './approval.ts';
import { checkContent } from './content.ts';
import {
  check,
  reasonsFor,
  type Case,
  type Decision,
  type FileChange,
  type Reason,
} from './decision.ts';
import { otherDrafter } from './drafter.ts';
import { FORCEABLE, policyReasons } from './policy.ts';

const ONE_PROPOSAL = 'A fix adds one proposal.yaml, as Pullcord wrote it, and nothing else.';

export function refuse(kind: Decision['kind'], reasons: Reason[]): Decision {
  const summary = 'There is nothing here that can be approved';
  const approval: Decision['approval'] = { state: 'pending', summary, reasons: [] };
  return { kind, governance: check(reasons, ''), approval, approvers: [], notes: [] };
}

// Anyone can open a pull request, so what is parsed is kept to a size that parses quickly.
/** Limit: A longer proposal fails the governance check. */
export const MAX_PROPOSAL_LENGTH = 512 * 1024;

/** The proposal, or why the text is none. */
export function readProposal(path: string, text: string): { proposal?: Proposal; flaw?: string } {
  if (text.length > MAX_PROPOSAL_LENGTH) return { flaw: 'The proposal is larger than 512 KiB' };
  try {
    return { proposal: decodeRecord(Proposal, path, text) };
  } catch (error) {
    if (error instanceof RecordError) return { flaw: error.message };
    if (error instanceof RangeError) return { flaw: 'The proposal is nested too deeply' };
    throw error;
  }
}

/** Decides a pull request that adds a proposal. */
export function decideFix(added: FileChange, facts: Case): Decision {
  const { changes, rules, claims, consent, now } = facts;
  const others = changes.filter((change) => change !== added).map(({ path }) => path);
  const { incident, attempt } = ownerOfProposal(facts.incidents, added.path);
  const { proposal, flaw } = readProposal(added.path, facts.added?.text ?? '');
  const config = rules.ok ? rules.config : undefined;
  const policy = incident && config?.policies.get(incident.opening.environment);
  const other = attempt && otherDrafter(attempt);

  const framing = [
    ...reasonsFor(
      'scope',
      ONE_PROPOSAL,
      others.length > 0 &&
        `It also changes ${others.slice(0, 3).join(', ')}${others.length > 3 ? ' and more' : ''}`,
      !added.after?.plain && 'The proposal is not a plain file',
      flaw,
      !attempt?.diagnosis?.choice &&
        'The base branch has no diagnosis that chose an action for this path',
    ),
    ...reasonsFor(
      'scope',
      'Ask for a new proposal with the retry or propose command.',
      attempt?.outcome &&
        `This attempt has already ended as ${attempt.outcome.result}, and outcomes are final`,
    ),
    ...reasonsFor(
      'config',
      other === undefined
        ? 'Fix what pullcord validate reports.'
        : `Have the checks and the server run the same version, since ${other}.`,
      !rules.ok && 'The rules on the base branch are not valid',
    ),
    ...reasonsFor(
      'config',
      'Add it to pullcord.yaml.',
      config && incident && !policy && `There is no environment ${incident.opening.environment}`,
    ),
  ];
  if (!proposal || !incident || !attempt || !config || !policy) return refuse('proposal', framing);

  const setbackAt = facts.added?.setbackAt;
  const grant = grantOf(proposal, config, policy, setbackAt);
  const approval = judgeApproval(consent, requiredApprovals(proposal, config, policy, setbackAt));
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
