import { setMaxListeners } from 'node:events';
import { NO_USAGE, type NoAnswer, type Usage } from '../../../core/api/v1/usage.ts';
import { messageOf } from '../../../core/base/errors.ts';
import { truncate } from '../../../core/base/text.ts';
import { formatDuration, SECOND } from '../../../core/base/time.ts';
import { redactAndCap } from '../../../core/redact/redact.ts';
import type { Clock } from '../../../ports/clock.ts';
import { ModelFailure, type Model, type Prompt } from '../../../ports/model.ts';
import { oneLine } from '../../../present/escape.ts';
import type { Account } from './ledger.ts';

/** Thinking counts towards it, so it is far more than a reply needs. */
const REPLY_TOKENS = { most: 8192, least: 256 };

/** Evidence is dense with digits and punctuation, so a token is shorter than in prose. */
const CHARACTERS_PER_TOKEN = 3;

/** Holds a model to its limits. Every request goes through here. */
export interface Meter {
  reply(model: Model, prompt: Prompt): Promise<string>;
  /** Gives up on other work, such as a tool's, when time runs out or Pullcord stops. */
  wait<T>(work: Promise<T>): Promise<T>;
  stepsLeft(): number;
}

function estimate(texts: string[]): number {
  return Math.ceil(texts.reduce((sum, { length }) => sum + length, 0) / CHARACTERS_PER_TOKEN);
}

/** How much is left under both limits. Throws if that is less than `least`. */
function demand(account: Account, what: keyof Usage, least: number): number {
  const left = account.left();
  for (const scope of ['incident', 'day'] as const)
    if (left[scope][what] < least)
      throw new ModelFailure('budget', `the ${scope}'s limit on ${what} is reached`);
  return Math.min(left.incident[what], left.day[what]);
}

function meterOver(account: Account, signal: AbortSignal): Meter {
  const ended = new Promise<never>((_resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason as Error));
  });
  ended.catch(() => undefined);
  const wait = <T>(work: Promise<T>): Promise<T> => Promise.race([ended, work]);
  return {
    wait,
    stepsLeft: () => Math.min(account.left().incident.steps, account.left().day.steps),
    async reply(model, prompt) {
      const sent = estimate([prompt.system, ...prompt.turns.map(({ text }) => text)]);
      demand(account, 'steps', 1);
      const room = demand(account, 'tokens', sent + REPLY_TOKENS.least) - sent;
      const maxTokens = Math.min(REPLY_TOKENS.most, room);
      // Charged before it is sent, so that neither a crash nor another incident gets past the limit.
      const settle = await account.reserve({ steps: 1, time: 0, tokens: sent + maxTokens });
      let tokens = sent;
      try {
        signal.throwIfAborted();
        const { text, tokens: counted = 0 } = await wait(
          model.reply(prompt, { maxTokens, signal }),
        );
        const believable = Number.isInteger(counted) && counted > 0 && counted < 2 ** 31;
        tokens = believable ? counted : sent + estimate([text]);
        return text;
      } finally {
        await settle({ steps: 1, time: 0, tokens });
      }
    },
  };
}

/** Runs one investigation, which ends at once when its time is up or `stop` is raised. */
export async function metered<T>(
  { account, clock, stop }: { account: Account; clock: Clock; stop?: AbortSignal },
  work: (meter: Meter) => Promise<T>,
): Promise<T> {
  stop?.throwIfAborted();
  const [start, time] = [clock.now(), demand(account, 'time', SECOND)];
  const settle = await account.reserve({ ...NO_USAGE, time });
  const deadline = new AbortController();
  // The SDKs add a listener for each request, and never remove it.
  setMaxListeners(0, deadline.signal);
  const cancel = clock.at(start + time, () =>
    deadline.abort(new ModelFailure('timeout', `it had no answer within ${formatDuration(time)}`)),
  );
  const halt = (): void => deadline.abort(stop?.reason);
  stop?.addEventListener('abort', halt);
  try {
    stop?.throwIfAborted();
    return await work(meterOver(account, deadline.signal));
  } finally {
    cancel();
    stop?.removeEventListener('abort', halt);
    // Records keep whole seconds.
    const taken = Math.ceil(Math.max(0, clock.now() - start) / SECOND) * SECOND;
    await settle({ ...NO_USAGE, time: Math.min(time, taken) });
  }
}

/** A model's or a server's words, fit to keep: redacted, and only then cut. */
export async function redactedLine(text: string, patterns: string[]): Promise<string> {
  return truncate(oneLine((await redactAndCap(text.slice(0, 16_000), patterns)).value), 300);
}

export async function failureOf(error: unknown, patterns: string[]): Promise<NoAnswer> {
  return {
    code: error instanceof ModelFailure ? error.code : 'unavailable',
    reason: await redactedLine(messageOf(error), patterns),
  };
}
