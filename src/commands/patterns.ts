import { UserError } from '../core/base/errors.ts';
import { count } from '../core/base/text.ts';
import { LineAssembler, type Entry } from '../core/logs/assemble.ts';
import { MAX_RAW_LENGTH } from '../core/logs/line.ts';
import { MAX_TEMPLATES, TemplateMiner, templateText } from '../core/logs/miner.ts';
import { privateKeyMasker, safeTemplate } from '../core/redact/log-lines.ts';
import { redact } from '../core/redact/redact.ts';
import { blocks, columns } from '../present/style.ts';
import type { Answer } from './shared/context.ts';
import { CONTROL, readChunks, refuseBinary } from './shared/input.ts';

/** A program may print raw bytes in the middle of its log, and a crash can leave zeros there. */
function readable(line: string): string {
  const text = line.replace(CONTROL, '');
  const undecoded = text.split('\uFFFD').length - 1;
  return undecoded > (text === line ? text.length / 5 : 0) ? '(not text)' : text;
}

/** Lines in batches. Unlike `readline`, it never holds more of a line than will be read. */
async function* readLines(path: string): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  let rest = '';
  let first = true;
  for await (const chunk of readChunks(path)) {
    if (first) refuseBinary(path, chunk);
    if (first && !chunk.includes('\n') && chunk.subarray(0, -1).includes('\r') && path !== '-') {
      throw new UserError(`${path} ends its lines with CR alone. Save it with LF or CRLF.`);
    }
    first = false;
    const text = rest + decoder.decode(chunk, { stream: true });
    const lines = text.split(/\r?\n/);
    rest = (lines.pop() ?? '').slice(0, MAX_RAW_LENGTH);
    yield text.search(CONTROL) < 0 && !text.includes('\uFFFD') ? lines : lines.map(readable);
  }
  rest += decoder.decode();
  if (rest !== '') yield [readable(rest)];
}

async function* readEntries(path: string): AsyncGenerator<Entry[]> {
  const assembler = new LineAssembler();
  const maskKey = privateKeyMasker();
  for await (const lines of readLines(path)) {
    yield lines.map((line) => assembler.push(maskKey(line))).filter((entry) => entry !== undefined);
  }
  const last = assembler.flush();
  if (last) yield [last];
}

/** One template id for each line, in batches. The lines of a stack trace share their entry's. */
export async function* assignTemplates(path: string): AsyncGenerator<string[]> {
  const miner = new TemplateMiner();
  for await (const entries of readEntries(path)) {
    const ids: string[] = [];
    for (const { message, lines } of entries) {
      const { id } = miner.add(message);
      for (let line = 0; line < lines; line++) ids.push(id);
    }
    if (ids.length > 0) yield ids;
  }
}

/** A log's templates, the commonest first. */
export async function patterns(path: string): Promise<Answer> {
  const miner = new TemplateMiner();
  let samples = new Map<string, string>();
  let lines = 0;
  for await (const entries of readEntries(path)) {
    for (const entry of entries) {
      lines += entry.lines;
      if (entry.message.trim() === '') continue;
      const { id, count: seen } = miner.add(entry.message);
      // A copy, since a slice would keep its whole chunk alive.
      if (seen === 1) samples.set(id, structuredClone(entry.message));
    }
    if (samples.size > 4 * MAX_TEMPLATES) {
      const live = new Set(miner.snapshot().templates.map(({ id }) => id));
      samples = new Map([...samples].filter(([id]) => live.has(id)));
    }
  }
  const { templates, evicted } = miner.snapshot();
  templates.sort((a, b) => b.count - a.count);
  const clean = await redact(templates.map(({ id }) => samples.get(id) ?? ''));
  const data = await redact(
    templates.map((each, index) => ({
      id: each.id,
      count: each.count,
      template: safeTemplate(templateText(each), clean[index] ?? ''),
    })),
  );
  const rows = data.map((each) => [String(each.count), each.id, each.template]);
  const summary = `${count(data.length, 'template')} in ${count(lines, 'line')}.`;
  return {
    text: blocks([rows.length > 0 && columns([['COUNT', 'ID', 'TEMPLATE'], ...rows]), summary]),
    data,
    warning:
      evicted > 0
        ? `At most ${MAX_TEMPLATES} templates are kept, so ${evicted} rare ones and their counts were dropped.`
        : undefined,
  };
}
