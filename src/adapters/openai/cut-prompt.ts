import { randomUUID } from 'node:crypto';
import type { Prompt } from '../../ports/model.ts';

// Ollama, for one, drops what does not fit its context and answers as if it had read everything.
// The only sign is its count of the prompt's tokens.

/** No server's context is so small that it cuts a prompt of fewer tokens. */
const SHORT = 500;

const PADDING_WORDS = 64;

/** With few exceptions, tokenizers split text at least where letters, digits and runs of punctuation meet. */
const PIECE = /\p{Script=Latin}+|\d+|[!-/:-@[-`{-~]{2,}/gu;

/** Fewer tokens than any tokenizer makes of the prompt. */
export function fewestTokens({ system, turns }: Prompt): number {
  const texts = [system, ...turns.map(({ text }) => text)];
  return 0.9 * texts.reduce((sum, text) => sum + (text.match(PIECE)?.length ?? 0), 0);
}

/** Contexts are powers of two, and a prompt is cut to within a few tokens of one, or of half of one. */
function fillsContext(tokens: number): boolean {
  return tokens > 1000 && Math.abs(tokens - 2 ** Math.round(Math.log2(tokens))) <= 3;
}

/** A prompt, and how many tokens of it the server said it read. */
export interface Counted {
  prompt: Prompt;
  read: number;
}

function density({ prompt: { system, turns }, read }: Counted): number {
  return read / turns.reduce((sum, { text }) => sum + text.length, system.length);
}

/**
 * `before` is the last request, against which a dropped turn shows. None of this is proof: some
 * servers count only the tokens that they had not cached.
 */
export function looksCut(now: Counted, before?: Counted): boolean {
  const fewest = fewestTokens(now.prompt);
  const continues = before?.prompt.turns[0]?.text === now.prompt.turns[0]?.text;
  const thinned = before !== undefined && continues && density(now) < 0.9 * density(before);
  return fewest >= SHORT && (now.read < fewest || fillsContext(now.read) || thinned);
}

/**
 * The same prompt, with a start that no cache holds, and padding in the turn that is dropped first.
 * A server that reads it all must count the padding too.
 */
export function padded({ system, turns }: Prompt): Prompt {
  const padding = ' and'.repeat(PADDING_WORDS);
  return {
    system: `${randomUUID().slice(0, 8)}\n${system}`,
    turns: turns.map((turn, index) => (index > 0 ? turn : { ...turn, text: turn.text + padding })),
  };
}

export function missedPadding(counted: number, countedPadded: number): boolean {
  return countedPadded < counted + PADDING_WORDS / 2;
}
