import { setTimeout as sleep } from 'node:timers/promises';
import type { Octokit } from '@octokit/rest';
import { LRUCache } from 'lru-cache';
import { Budget, type Allowance, type Priority } from '../../core/base/budget.ts';
import { Throttled } from '../../core/base/errors.ts';
import { mutex } from '../../core/base/mutex.ts';
import { MINUTE, SECOND, type Duration, type Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import { WriteShare } from './write-share.ts';

/** GitHub advises six pushes a minute. */
export const PUSHES: Allowance = { perMinute: 6, burst: 12, reserve: 3 };

/** At most 67 in a minute and 480 in an hour, where GitHub allows 80 and 500. */
export const WRITES: Allowance = { perMinute: 7, burst: 60, reserve: 5 };

/** Without this header, a request would move to a new version when the old one retires. */
const API_VERSION = '2022-11-28';

export interface RateLimitOptions {
  clock: Clock;
  writeSpacing?: Duration;
  /** Given where one process has several clients of one installation. */
  writes?: Pick<WriteShare, 'take' | 'trackRequest'>;
  /** Of every write. Left out, only a merge is urgent. */
  priority?: Priority;
}

export const PAGE = { per_page: 100 };

interface HttpError {
  status?: number;
  message?: string;
  response?: { status: number; headers: Record<string, string | undefined> };
}

export function httpStatusOf(error: unknown): number | undefined {
  return (error as HttpError | undefined)?.status;
}

/** For `.catch`: these answers mean "no such thing", and any other is still an error. */
export function absentOn(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (statuses.includes(httpStatusOf(error) ?? 0)) return undefined;
    throw error;
  };
}

/** In the order that GitHub asks clients to back off. `refusals` counts those in a row before this. */
function limitedUntil(
  { status, message = '', response }: HttpError,
  now: Time,
  refusals: number,
): Time | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const headers = response?.headers ?? {};
  const wait = Number(headers['retry-after']) * SECOND;
  if (wait > 0) return now + wait;
  const spent = headers['x-ratelimit-remaining'] === '0';
  const reset = Number(headers['x-ratelimit-reset']) * SECOND;
  if (spent && reset > now) return reset;
  const limited = spent || status === 429 || /rate limit/i.test(message);
  return limited ? now + MINUTE * 2 ** Math.min(refusals, 4) : undefined;
}

type Answer = Awaited<ReturnType<Octokit['request']>>;

function lengthOf({ data }: Answer): number {
  return Array.isArray(data) ? data.length : 0;
}

function hasNextPage({ headers }: Answer): boolean {
  return headers.link?.includes('rel="next"') ?? false;
}

/**
 * Makes a client keep GitHub's limits: reads are conditional, so that an unchanged answer costs no
 * quota, and writes are spaced and budgeted. Nothing is retried here, since a write that failed
 * may have happened: the queue steps again, and the step reads before it writes.
 */
export function withRateLimits(octokit: Octokit, rateLimit: RateLimitOptions): Octokit {
  const { clock, writeSpacing = SECOND, writes = new WriteShare(new Budget(WRITES)) } = rateLimit;
  const answers = new LRUCache<string, Answer>({
    max: 500,
    maxSize: 64 * 1024 * 1024,
    sizeCalculation: ({ data }) => JSON.stringify(data ?? null).length,
  });
  const oneAtATime = mutex();
  let pausedUntil: Time = 0;
  let refusals = 0;
  let pageSize = PAGE.per_page;

  octokit.hook.wrap('request', async (request, options) => {
    if (clock.now() < pausedUntil)
      throw new Throttled('GitHub has asked for a pause.', pausedUntil);
    const { url } = octokit.request.endpoint.parse(options);
    const last = options.method === 'GET' ? answers.get(url) : undefined;
    // A last page that is full stays the same when another is added after it.
    const known = last && (hasNextPage(last) || lengthOf(last) < pageSize) ? last : undefined;
    // Inner hooks are bound to this very object, so it is changed in place.
    Object.assign(
      options.headers,
      { 'x-github-api-version': API_VERSION },
      known && { 'if-none-match': known.headers.etag },
    );

    const send = async (): Promise<Awaited<ReturnType<typeof request>>> => {
      const answered = writes.trackRequest();
      try {
        const response = await request(options);
        answered(response, clock.now());
        if (options.method === 'GET' && response.headers.etag) answers.set(url, response);
        if (hasNextPage(response) && lengthOf(response) > 0) pageSize = lengthOf(response);
        refusals = 0;
        return response;
      } catch (error) {
        answered((error as HttpError).response, clock.now());
        if (known && httpStatusOf(error) === 304) return known;
        const until = limitedUntil(error as HttpError, clock.now(), refusals);
        if (until === undefined) throw error;
        if (clock.now() >= pausedUntil) refusals++;
        throw new Throttled("GitHub's rate limit is reached.", (pausedUntil = until));
      }
    };
    // Only queries are sent to GraphQL.
    if (options.method === 'GET' || url.endsWith('/graphql')) return send();

    const priority = rateLimit.priority ?? (url.endsWith('/merge') ? 'urgent' : 'routine');
    const token = writes.take(priority, clock.now());
    if (token !== 'taken')
      throw new Throttled('The budget for writes to GitHub is spent for now.', token);
    const response = oneAtATime(send);
    if (writeSpacing > 0) void oneAtATime(() => sleep(writeSpacing));
    return response;
  });
  return octokit;
}
