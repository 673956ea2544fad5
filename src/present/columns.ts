import { oneLine } from './escape.ts';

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
