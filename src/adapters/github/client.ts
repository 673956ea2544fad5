import { Octokit, type RestEndpointMethodTypes as Routes } from '@octokit/rest';
import type { Account } from '../../core/api/v1/fields.ts';
import { Budget } from '../../core/base/budget.ts';
import { messageOf } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import { readAnswer } from '../system/http/read-answer.ts';
import type { Address } from './address.ts';
import { absentOn, PAGE, withRateLimits, WRITES, type RateLimitOptions } from './rate-limit.ts';

type BranchRule = Routes['repos']['getBranchRules']['response']['data'][number];

/** A client of one repository, as the App, as a workflow or as a person. */
export interface Client extends Pick<Octokit, 'rest' | 'paginate' | 'request' | 'graphql'> {
  address: Address;
  /** The arguments that name the repository, and those with the largest page for a list. */
  repo: { owner: string; repo: string };
  paged: Client['repo'] & typeof PAGE;
  /** The App's bot account. Absent for a token, whose owner GitHub can be asked for. */
  login?: string;
  /** Whether an account is Pullcord. */
  isOwn: (account: Account) => boolean;
  /** For git over HTTPS. Given a token that GitHub has just refused, it gives another if there is one. */
  token: (refused?: string) => Promise<string>;
}

export function clientOf(
  octokit: Octokit,
  address: Address,
  rateLimit: RateLimitOptions,
): Omit<Client, 'isOwn' | 'token'> {
  const { rest, paginate, request, graphql } = withRateLimits(octokit, rateLimit);
  const repo = { owner: address.owner, repo: address.repo };
  return { rest, paginate, request, graphql, address, repo, paged: { ...repo, ...PAGE } };
}

/** Such a token cannot ask which App is Pullcord, and decides nothing by it, so any bot will do. */
export function tokenClient(address: Address, token: string, rateLimit: RateLimitOptions): Client {
  // It serves one short command, which must not give way to whatever else its owner's tokens do.
  const budget = new Budget(WRITES);
  const writes = { take: budget.take.bind(budget), trackRequest: () => () => undefined };
  return {
    ...clientOf(apiClient(address, token), address, { ...rateLimit, writes }),
    isOwn: ({ bot }) => bot,
    token: () => Promise.resolve(token),
  };
}

export async function defaultBranch({ rest, repo }: Client): Promise<string> {
  return (await rest.repos.get(repo)).data.default_branch;
}

/** A plan or a server without rulesets has none. */
export async function rulesOn(client: Client, branch: string): Promise<BranchRule[]> {
  const rules = client.paginate(client.rest.repos.getBranchRules, { ...client.paged, branch });
  return (await rules.catch(absentOn(403, 404))) ?? [];
}

/** A deleted account has no user, and counts for nothing. */
export function accountOf(
  user: { id: number | bigint; login: string; type: string } | null | undefined,
): Account {
  return user
    ? { id: String(user.id), login: user.login, bot: user.type !== 'User' }
    : { id: '', login: 'ghost', bot: true };
}

/** Limit: A larger answer from GitHub's API is an error. A page of the longest pull requests is smaller. */
const MAX_ANSWER_MIB = 64;

const TIME_LIMIT = 30 * SECOND;

/**
 * Reads an answer whole before Octokit sees it. Octokit takes a body that breaks off for an empty
 * one, and its paging then takes that for the end of the list.
 */
export const fetchWhole: typeof fetch = async (url, init) => {
  const response = await fetch(url, {
    ...init,
    signal: init?.signal ?? AbortSignal.timeout(TIME_LIMIT),
  });
  if (response.body === null) return response;
  const text = await readAnswer(response.body, MAX_ANSWER_MIB).catch((error: unknown) => {
    throw new Error(`Could not read GitHub's answer: ${messageOf(error)}.`);
  });
  return new Response(text, response);
};

const ignore = (): void => undefined;

/** Octokit logs every failed request, expected ones included. Callers report those that matter. */
const QUIET = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** Without a token it is anonymous. */
export function apiClient(address: Address, token?: string): Octokit {
  return new Octokit({
    auth: token,
    baseUrl: address.api,
    userAgent: 'pullcord',
    log: QUIET,
    request: { fetch: fetchWhole },
  });
}
