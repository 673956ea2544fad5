import { truncate } from '../core/base/text.ts';
import { inert } from './escape.ts';

export interface Message {
  subject: string;
  body?: string[];
  trailers?: Record<string, string | undefined>;
}

export const AUTHOR = { name: 'Pullcord', email: 'pullcord@pullcord.invalid' };

/** Names the last commit that Pullcord had fully handled. */
export const HANDLED = 'Pullcord-Handled';

/** On the first commit of a push, names the process that made it. */
export const WRITER = 'Pullcord-Writer';

/** Marks a commit that puts records back, and names the last commit that had them. */
export const RESTORED = 'Pullcord-Restored';

export function formatMessage({ subject, body = [], trailers = {} }: Message): string {
  const paragraphs = [
    truncate(inert(subject), 120),
    // Bulleted, so that no line of outside text can pass for a trailer.
    body.map((line) => `- ${truncate(inert(line), 500)}`).join('\n'),
    Object.entries(trailers)
      .flatMap(([name, value]) => (value ? `${name}: ${inert(value)}` : []))
      .join('\n'),
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}

/** Reads a trailer whose value is a commit. */
export function readTrailer(message: string, name: string): string | undefined {
  const trailers = message.trimEnd().split('\n\n').slice(1).at(-1) ?? '';
  return new RegExp(`^${name}: ([0-9a-f]{40})$`, 'm').exec(trailers)?.[1];
}
