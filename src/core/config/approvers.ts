import { present, unique } from '../base/lists.ts';
import { count } from '../base/text.ts';
import type { Approver, People, Policy } from './policy.ts';
import { covers, type TieredService } from './scope.ts';

/** So many approvals from these logins and teams. With no `from`, anyone's count. */
export interface Quorum {
  count: number;
  from?: string[];
}

export function namesOf(groups: People[]): string[] {
  return unique(groups.flatMap(({ users, teams }) => [...users, ...teams]));
}

/** Each of these lists must be satisfied by itself. */
export function approverLists({ approvers, earlierApprovers = [] }: Policy): Approver[][] {
  return [approvers, ...earlierApprovers];
}

export function teamsOf(policy: Policy): string[] {
  return [...approverLists(policy).flat(), policy.breakGlass].flatMap(({ teams }) => teams);
}

export function usualCount({ approvals }: Policy, risky: boolean): number {
  return Math.max(approvals.reversible, risky ? approvals.risky : 0);
}

/** `usual` is who may give the `least` approvals that any fix needs. Each `count` adds one to `stated`. */
export function quorumsOf(
  approvers: Approver[],
  subject: TieredService,
  least: number,
): { usual: Quorum; stated: Quorum[] } {
  const own = approvers.filter((entry) => covers(entry, subject));
  const only = own.filter((entry) => entry.count === undefined);
  const from = only.length > 0 ? namesOf(only) : undefined;
  const stated = own.flatMap((entry) => {
    const named = namesOf([entry]);
    return entry.count ? { count: entry.count, from: named.length > 0 ? named : from } : [];
  });
  return { usual: { count: least, from }, stated };
}

export function hasName(names: string[], name: string): boolean {
  return names.some((other) => other.toLowerCase() === name.toLowerCase());
}

/** Whether approvals that meet the first always meet the second. */
export function implies(first: Quorum, { count: needed, from }: Quorum): boolean {
  const isWithin = !from || first.from?.every((name) => hasName(from, name));
  return first.count >= needed && isWithin === true;
}

export function withoutImplied(quorums: Quorum[]): Quorum[] {
  return quorums.reduce<Quorum[]>(
    (kept, next) =>
      kept.some((other) => implies(other, next))
        ? kept
        : [...kept.filter((other) => !implies(next, other)), next],
    [],
  );
}

export function describePeople(from: string[] | undefined): string {
  return from ? from.join(' or ') || 'nobody' : 'anyone with write access';
}

/** Such as `2 approvals, with 1 approval from acme/payments`. */
export function describeQuorums(quorums: Quorum[]): string {
  const anyone = quorums.find(({ from }) => !from);
  const named = quorums
    .filter(({ from }) => from)
    .map((each) => `${count(each.count, 'approval')} from ${describePeople(each.from)}`);
  return present(
    anyone && count(anyone.count, 'approval'),
    named.length > 0 && named.join(', and '),
  ).join(', with ');
}
