import colors from 'picocolors';
import type { DiffLine } from '../core/api/v1/step.ts';
import { truncate } from '../core/base/text.ts';
import { backticksFor, inert, markdownCode, markdownText, oneLine, safeAddress } from './escape.ts';
import { COMPACT, mermaid, narrowDirection, type Drawing } from './mermaid.ts';

/** Rows of text, lined up for a terminal. */
export function columns(rows: string[][]): string {
  const cells = rows.map((row) => row.map(oneLine));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach((cell, index) => (widths[index] = Math.max(widths[index] ?? 0, cell.length)));
  }
  const padded = (row: string[]): string[] => row.map((cell, at) => cell.padEnd(widths[at] ?? 0));
  return cells.map((row) => padded(row).join('  ').trimEnd()).join('\n');
}

/** Lets one description serve a pull request and a terminal. Each method escapes what it is given. */
export interface Style {
  text(text: string): string;
  code(text: string): string;
  strong(text: string): string;
  heading(text: string): string;
  /** A way to get to a pull request. */
  pull(number: number): string;
  /** An address that the forge gave. */
  link(url: string): string;
  /** An address from outside. It is shown whole, so that the reader sees where it leads. */
  address(url: string): string;
  /** A command about an incident, as it is typed there. */
  command(verb: string, incident: string, words: string): string;
  diff(lines: DiffLine[]): string;
  /** Two columns are as many as a phone can show. */
  table(head: [string, string], rows: string[][]): string;
  /** Nothing where it cannot be drawn, so the text must say the same. */
  drawing(drawing: Drawing): string;
  /** `blocks` are already styled. */
  fold(summary: string, blocks: string[]): string;
}

/** Indentation is part of a diff, though cleaning a line would trim it. */
function diffLine({ sign, text }: DiffLine, clean: (text: string) => string): string {
  return `${sign} ${/^ */.exec(text)?.[0] ?? ''}${clean(text)}`;
}

/** The file under review holds the whole of a longer diff. */
const DIFF_ROOM = 12_000;

export const markdown: Style = {
  text: markdownText,
  code: markdownCode,
  strong: (text) => `**${markdownText(text)}**`,
  heading: (text) => `### ${markdownText(text)}`,
  pull: (number) => `#${number}`,
  link: (url) => (/^https?:\/\/[\w.:/-]+$/.test(url) ? `<${url}>` : markdownCode(url)),
  address(url) {
    const safe = safeAddress(url);
    return safe === undefined ? markdownCode(url) : `<${safe}>`;
  },
  command: (verb, _incident, words) => markdownCode(`/pullcord ${verb} ${words}`),
  diff(lines) {
    const cleaned = lines.map((line) => truncate(diffLine(line, inert), 1000));
    const body = within(DIFF_ROOM, cleaned, (left) => `  And ${left} more lines.`).join('\n');
    const fence = backticksFor(body, 3);
    return `${fence}diff\n${body}\n${fence}`;
  },
  table(head, rows) {
    const line = (row: string[]): string => `| ${row.map(markdownText).join(' | ')} |`;
    return [line(head), '| --- | --- |', ...rows.map(line)].join('\n');
  },
  drawing: (drawing) =>
    `\`\`\`mermaid\n${COMPACT}\n${mermaid(drawing, narrowDirection(drawing))}\n\`\`\``,
  fold: (summary, blocks) =>
    `<details>\n<summary>${markdownText(summary)}</summary>\n\n${blocks.join('\n\n')}\n\n</details>`,
};

export function terminal(colour: boolean): Style {
  const { bold, cyan, dim, green, red, underline } = colors.createColors(colour);
  const paint = { ' ': dim, '-': red, '+': green };
  const heading = (text: string): string => bold(underline(oneLine(text)));
  return {
    text: oneLine,
    code: (text) => cyan(oneLine(text)),
    strong: (text) => bold(oneLine(text)),
    heading,
    pull: (number) => `See ${cyan(`pullcord show ${number}`)}.`,
    link: (url) => cyan(oneLine(url)),
    address: (url) => cyan(oneLine(url)),
    command: (verb, incident, words) => cyan(oneLine(`pullcord ${verb} ${incident} ${words}`)),
    diff: (lines) =>
      lines.map((line) => `  ${paint[line.sign](diffLine(line, oneLine))}`).join('\n'),
    table: (head, rows) => indented(columns([head, ...rows]).replace(/^.*/, bold)),
    drawing: () => '',
    fold: (summary, blocks) => [heading(summary), ...blocks].join('\n\n'),
  };
}

type Maybe = string | false | undefined;

export function list(items: Maybe[]): string {
  return items.flatMap((item) => (item ? `- ${item}` : [])).join('\n');
}

/** As many of the first items as fit in `room` characters, and then a word on how many did not. */
export function within(
  room: number,
  items: string[],
  more = (left: number): string => `And ${left} more.`,
): string[] {
  let used = 0;
  // Each also takes a bullet and a line's end.
  const kept = items.filter(({ length }) => (used += length + 3) <= room);
  return kept.length === items.length ? kept : [...kept, more(items.length - kept.length)];
}

export function indented(text: string): string {
  return text.replace(/^/gm, '  ');
}

export function blocks(items: Maybe[]): string {
  return items.filter(Boolean).join('\n\n');
}

/** Makes a sentence of a reason, which records keep in lower case and without a full stop. */
export function sentence(text: string): string {
  return /[.!?…]$/.test(text) ? text : `${text}.`;
}
