import { fromLine, unpack } from '../../src/runtime/journal/packed.ts';

/** All that the lines of a journal's file hold, with nothing left compressed. */
export function inPlainText(lines) {
  return JSON.stringify([...lines].map(fromLine), (key, value) =>
    key === 'packed' ? unpack(value) : value,
  );
}
