import { lintSource } from '@secretlint/core';
import { secretLintProfiler } from '@secretlint/profiler';
import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { REDACTED } from './secret-values.ts';

// The profiler has no off switch, and keeps every mark of every run for the life of the process.
secretLintProfiler.mark = () => undefined;

const LEFT_OUT = [
  // It would let outside text switch the other rules off, with "secretlint-disable".
  'filter-comments',
  // Our own patterns cover these. The first misplaces its match, and leaves part of the key; the
  // others take the host along with the password, and the host is evidence.
  'aws',
  'basicauth',
  'database-connection-string',
].map((name) => `@secretlint/secretlint-rule-${name}`);

const RULES = rules.filter((rule) => !LEFT_OUT.includes(rule.meta.id));

/** No rule matches across this. It also leads the text, or a byte order mark would shift it. */
const SEPARATOR = '\n\0\n';

type Range = readonly [start: number, end: number];

/** Redacts what secretlint finds in each of `texts`, in one run for all of them. */
export async function redactKnownTokens(texts: string[]): Promise<string[]> {
  const ranges = await scan(SEPARATOR + texts.join(SEPARATOR));
  // Last first, so that each text can pop its own.
  ranges.sort((a, b) => b[0] - a[0]);
  let offset = 0;
  return texts.map((text) => {
    const start = offset + SEPARATOR.length;
    offset = start + text.length;
    let result = '';
    let kept = 0;
    for (let range = ranges.at(-1); range && range[0] < offset; range = ranges.at(-1)) {
      ranges.pop();
      if (range[0] - start >= kept) result += text.slice(kept, range[0] - start) + REDACTED;
      kept = Math.max(kept, range[1] - start);
    }
    return result + text.slice(kept);
  });
}

async function scan(content: string): Promise<Range[]> {
  const ranges: Range[] = [];
  // Reports are taken as they are made, because secretlint's own tidying of them is quadratic.
  const report = ({ range }: { range: Range }): void => void ranges.push(range);
  const collecting = RULES.map((rule): typeof rule => ({
    ...rule,
    create: (context, options) => rule.create({ ...context, report }, options),
  }));
  await lintSource({
    source: { content, filePath: 'text.txt', ext: '.txt', contentType: 'text' },
    options: { config: { rules: collecting.map((rule) => ({ id: rule.meta.id, rule })) } },
  });
  return ranges;
}
