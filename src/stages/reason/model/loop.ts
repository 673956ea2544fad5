import { z } from 'zod';
import { digest, isObject } from '../../../core/base/json.ts';
import { truncate } from '../../../core/base/text.ts';
import { Mistake } from '../../../core/evidence/offers.ts';
import { redact } from '../../../core/redact/redact.ts';
import { ModelFailure, type Model, type Turn } from '../../../ports/model.ts';
import type { Meter } from './meter.ts';
import { findJson, readAs } from './reply.ts';

/** How many unusable replies a model may put right in one conversation. */
const MAX_REPAIRS = 2;

const LAST_STEP = '\n\nThis is your last step. Call no more tools.';

export const ToolRequest = z.object({
  tool: z.string().max(200),
  arguments: z.record(z.string(), z.unknown()).default({}),
});
export type ToolRequest = z.infer<typeof ToolRequest>;

/** Where `end` or `call` throws a `Mistake`, the model is told of it and may try again. */
interface Conversation<T> {
  model: Model;
  system: string;
  opening: string;
  /** Reads a reply that calls no tool, and so ends the conversation. */
  end: (reply: unknown) => T;
  /** Gives what the model is told of the result. */
  call?: (request: ToolRequest) => Promise<string>;
  /** Steps to leave for whatever follows. */
  spare?: number;
}

export interface Supervision {
  meter: Meter;
  /** Hears each reply, redacted, and why any could not be used. */
  trace?: (step: { reply: string } | { refused: string }) => void;
}

/** One JSON action for each turn, until the model gives its answer or a limit ends it. */
export async function converse<T>(
  { model, system, opening, end, call, spare = 0 }: Conversation<T>,
  { meter, trace }: Supervision,
): Promise<T> {
  const turns: Turn[] = [];
  const made = new Set<string>();

  /** A reply is outside text too. Only its redacted form is acted on, kept or sent back. */
  async function nextReply(): Promise<unknown> {
    const whole = await meter.reply(model, { system, turns: [...turns] });
    let text = '(unreadable)';
    try {
      const reply = await redact(findJson(whole));
      text = truncate(JSON.stringify(reply), 2000);
      return reply;
    } finally {
      turns.push({ role: 'model', text });
      trace?.({ reply: text });
    }
  }

  for (let message = opening, mistakes = 0; ;) {
    const last = call && meter.stepsLeft() <= spare + 1;
    turns.push({ role: 'user', text: last ? message + LAST_STEP : message });
    try {
      const reply = await nextReply();
      if (!call || !isObject(reply) || !('tool' in reply)) return end(reply);
      const request = readAs(ToolRequest, reply);
      if (made.has(digest(request))) throw new Mistake('it repeats a call that was already made');
      made.add(digest(request));
      message = await meter.wait(call(request));
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      trace?.({ refused: error.message });
      mistakes++;
      const why = `${mistakes} replies could not be used, the last because ${error.message}`;
      if (mistakes > MAX_REPAIRS) throw new ModelFailure('bad-reply', why);
      message = `That reply cannot be used: ${truncate(error.message, 600)}. Send one JSON object, in a form that you were given.`;
    }
  }
}
