import type { Octokit } from '@octokit/rest';
import type { Account } from '../../core/api/v1/fields.ts';
import { Budget } from '../../core/base/budget.ts';
import type { Address } from './address.ts';
import { apiClient } from './api-client.ts';
import { mindLimits, WRITES, type RateLimitOptions } from './rate-limit.ts';

/** A way in to one repository, as the App, as a workflow or as a person. */
export interface Client {
  octokit: Octokit;
  address: Address;
  /** The App's bot account. Absent for a token, whose owner GitHub can be asked for. */
  login?: string;
  /** Whether an account is Pullcord. */
  isOwn: (account: Account) => boolean;
  /** For git over HTTPS. Given a token that GitHub has just refused, it gives another if there is one. */
  token: (refused?: string) => Promise<string>;
}

/** Such a token cannot ask which App is Pullcord, and decides nothing by it, so any bot will do. */
export function tokenClient(address: Address, token: string, rateLimit: RateLimitOptions): Client {
  // It serves one short command, which must not give way to whatever else its owner's tokens do.
  const budget = new Budget(WRITES);
  const writes = { take: budget.take.bind(budget), asking: () => () => undefined };
  return {
    octokit: mindLimits(apiClient(address, token), { ...rateLimit, writes }),
    address,
    isOwn: ({ bot }) => bot,
    token: () => Promise.resolve(token),
  };
}

export function where({ address: { owner, repo } }: Client): { owner: string; repo: string } {
  return { owner, repo };
}

export async function defaultBranch(client: Client): Promise<string> {
  return (await client.octokit.rest.repos.get(where(client))).data.default_branch;
}

/** A deleted account has no user, and counts for nothing. */
export function accountOf(
  user: { id: number | bigint; login: string; type: string } | null | undefined,
): Account {
  return user
    ? { id: String(user.id), login: user.login, bot: user.type !== 'User' }
    : { id: '', login: 'ghost', bot: true };
}
