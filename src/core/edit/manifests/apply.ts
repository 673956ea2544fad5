import { diffLines } from 'diff';
import type { DiffLine, FileSwap } from '../../api/v1/step.ts';
import { same, type Json } from '../../base/json.ts';
import { describePath } from '../../base/path.ts';
import type { Direction } from '../stamp.ts';
import { endsOf } from '../swap.ts';
import { documentsIn, readText, setText, TextError } from '../yaml-text.ts';

/** By path in the repository. */
export type Texts = ReadonlyMap<string, string>;

/** Names the file in a `TextError`. */
export function inFile<T>(file: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof TextError ? new TextError(`${file}: ${error.message}`) : error;
  }
}

export function documentsOf(texts: Texts, file: string): Json[] {
  return inFile(file, () => documentsIn(texts.get(file) ?? ''));
}

/** The files that the swaps change. Throws a `TextError` unless each value is still what it was. */
export function applySwaps(
  texts: Texts,
  swaps: FileSwap[],
  direction: Direction,
): Map<string, string> {
  const changed = new Map<string, string>();
  for (const swap of direction === 'do' ? swaps : swaps.toReversed()) {
    const { from, to, spelling } = endsOf(swap, direction);
    inFile(swap.file, () => {
      const text = changed.get(swap.file) ?? texts.get(swap.file);
      if (text === undefined) throw new TextError('the file is gone');
      if (!same(readText(text, swap).before, from))
        throw new TextError(`${describePath(swap.within ?? swap.path)} has been changed since`);
      changed.set(swap.file, setText(text, { ...swap, value: to, spelling }));
    });
  }
  return changed;
}

/** Only the lines that change: their neighbours might hold a secret, and may move meanwhile. */
export function diffOfFiles(before: Texts, after: Texts): DiffLine[] {
  const options = { ignoreNewlineAtEof: true, stripTrailingCr: true };
  const diff: DiffLine[] = [];
  for (const [file, text] of after) {
    diff.push({ sign: ' ', text: file });
    for (const { added, removed, value } of diffLines(before.get(file) ?? '', text, options)) {
      const lines = added || removed ? value.trimEnd().split(/\r?\n/) : [];
      for (const line of lines) diff.push({ sign: added ? '+' : '-', text: line });
    }
  }
  return diff;
}
