import { Octokit } from '@octokit/rest';
import { messageOf } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import { readAnswer } from '../../runtime/read-answer.ts';
import type { Address } from './address.ts';

/** Above a page of 100 pull requests whose bodies are all as long as GitHub allows. */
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
