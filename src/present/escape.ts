// Outside text (alerts, events, logs, logins, error messages) reaches people only through this file.

const BREAK = '\u200b';

/** One line, with nothing in it that a terminal obeys or that reorders what a reader sees. */
export function oneLine(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' ')
    .replace(/ {2,}/g, ' ')
    .trim();
}

/**
 * Puts a zero-width space inside whatever GitHub acts on: mentions, addresses, references that close
 * issues, and orders to skip CI. A code span is not enough, since a squash copies the body into a
 * commit. An image's digest is left whole.
 */
export function inert(text: string): string {
  return oneLine(text)
    .replace(/(?<![a-z0-9])@|@(?!sha256:)/gi, `@${BREAK}`)
    .replace(/:\/(?=\/)|www(?=\.)/gi, `$&${BREAK}`)
    .replace(/(#|\bGH-|\/(?:issues|pull)\/)(?=\d)/gi, `$1${BREAK}`)
    .replace(/(\[ ?)(?=(?:skip|no|ci|actions) )/gi, `$1${BREAK}`)
    .replace(/(skip)(?=-checks)/gi, `$1${BREAK}`);
}

export function markdownText(text: string): string {
  return inert(text)
    .replace(/(?<![a-z0-9]):(?=[\w+-]+:)/gi, `:${BREAK}`)
    .replace(/[\\`*_[\]|~$]/g, '\\$&')
    .replace(/^[#+=:-]|^\d+(?=[.)]( |$))/, (start) => `${BREAK}${start}`)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
}

/** The one mention that is meant, so that the forge tells this person. Only a plain login can be one. */
export function mention(login: string): string {
  return /^[\w-]+$/.test(login) ? `@${login}` : markdownCode(login);
}

/** More backticks than the text has in a row, so that it cannot close the span or block. */
export function backticksFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return '`'.repeat(Math.max(least, longest + 1));
}

export function markdownCode(text: string): string {
  const content = inert(text) || ' ';
  const ticks = backticksFor(content, 1);
  return ticks.length > 1 ? `${ticks} ${content} ${ticks}` : `${ticks}${content}${ticks}`;
}

/**
 * An outside address that can be followed and that nothing else can be made of: it has no user
 * name to pass for its host, and whatever Markdown, Slack or a terminal acts on is percent-encoded.
 */
export function safeAddress(text: string): string | undefined {
  if (!URL.canParse(text)) return undefined;
  const { origin, pathname, search, hash } = new URL(text);
  if (!/^https?:\/\/[\w.:[\]-]+$/.test(origin)) return undefined;
  const encoded = (char: string): string =>
    `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return origin + `${pathname}${search}${hash}`.replace(/[^\w.~/?#&=+,%-]/g, encoded);
}
