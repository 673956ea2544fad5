import type { Duration, Time } from './time.ts';

/** A mistake that a person can put right. Commands print the message alone, with no stack. */
export class UserError extends Error {}

/** An outside system understood the request and said no, so asking again will not help. */
export class Refusal extends Error {}

/** An outside system asked not to be called again before `until`. */
export class Throttled extends Error {
  readonly until: Time;
  /** Given where `until` is by the machine's clock, which Pullcord's may be ignoring. */
  readonly delay?: Duration;

  constructor(message: string, until: Time, delay?: Duration) {
    super(message);
    this.until = until;
    this.delay = delay;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Outside input that is past a limit. */
export class TooLarge extends UserError {}
