import { z } from 'zod';
import { digest, isObject } from '../../../core/base/json.ts';
import { truncate } from '../../../core/base/text.ts';
import { redact } from '../../../core/redact/redact.ts';
import { ModelFailure, type Model, type Turn } from '../../../ports/model.ts';
import type { Meter } from './meter.ts';
import { findJson, readAs, type Read } from './reply.ts';

/** How many unusable replies a model may put right in one conversation. */
const MAX_REPAIRS = 2;

const LAST_STEP = '\n\nThis is your last step. Call no more tools.';

export const ToolRequest = z.object({
  tool: z.string().max(200),
  arguments: z.record(z.string(), z.unknown()).default({}),
});
export type ToolRequest = z.infer<typeof ToolRequest>;

export interface Conversation<T> {
  model: Model;
  system: string;
  opening: string;
  /** Reads a reply that calls no tool, and so ends the conversation. */
  end(reply: unknown): Read<T>;
  /** Gives what the model is told of the result. */
  call?(request: ToolRequest): Promise<Read<string>>;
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
  conversation: Conversation<T>,
  { meter, trace }: Supervision,
): Promise<T> {
  const { model, system, spare = 0 } = conversation;
  const made = new Set<string>();

  async function act(reply: unknown): Promise<Read<string> | { answer: T }> {
    if (!conversation.call || !isObject(reply) || !('tool' in reply)) {
      const ended = conversation.end(reply);
      return 'mistake' in ended ? ended : { answer: ended.value };
    }
    const request = readAs(ToolRequest, reply);
    if ('mistake' in request) return request;
    if (made.has(digest(request))) return { mistake: 'it repeats a call that was already made' };
    made.add(digest(request));
    return meter.wait(conversation.call(request.value));
  }

  const turns: Turn[] = [];
  for (let message = conversation.opening, repairs = 0; ;) {
    const last = conversation.call && meter.stepsLeft() <= spare + 1;
    turns.push({ role: 'user', text: last ? message + LAST_STEP : message });
    const found = findJson(await meter.reply(model, { system, turns: [...turns] }));
    // A reply is outside text too. Only its redacted form is acted on, kept or sent back.
    const reply = 'value' in found ? await redact(found.value) : undefined;
    const text = 'value' in found ? truncate(JSON.stringify(reply), 2000) : '(unreadable)';
    turns.push({ role: 'model', text });
    trace?.({ reply: text });

    const result = 'mistake' in found ? found : await act(reply);
    if ('mistake' in result) trace?.({ refused: result.mistake });
    if ('answer' in result) return result.answer;
    if ('value' in result) message = result.value;
    else if (repairs++ < MAX_REPAIRS)
      message = `That reply cannot be used: ${truncate(result.mistake, 600)}. Send one JSON object, in a form that you were given.`;
    else
      throw new ModelFailure(
        'bad-reply',
        `${repairs} replies could not be used, the last because ${result.mistake}`,
      );
  }
}
