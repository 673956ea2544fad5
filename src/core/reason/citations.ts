interface Statement {
  says: string;
  handle: string;
  /** Words of the cited result, exactly. */
  quote: string;
}

/** A shorter one is found in anything. */
const SHORTEST_QUOTE = 4;

/** A model copies from JSON, and may keep or drop its escapes and spacing. */
function bare(text: string): string {
  return text.replace(/\\+[nrt]/g, '').replace(/[\s\\"]+/g, '');
}

/** A quote that ends in "2" is not found in "20". */
function holds(text: string, quote: string): boolean {
  const splitsNumber = (at: number): boolean => at > 0 && /^\d\d/.test(text.slice(at - 1, at + 1));
  for (let at = text.indexOf(quote); at >= 0; at = text.indexOf(quote, at + 1))
    if (!splitsNumber(at) && !splitsNumber(at + quote.length)) return true;
  return false;
}

/** Why a statement's citation does not hold, if it does not. `results` are what tools returned, by handle. */
export function faultOf(
  { handle, quote }: Statement,
  results: ReadonlyMap<string, string>,
): string | undefined {
  const result = results.get(handle);
  if (result === undefined) return 'it cites what no tool returned';
  if (bare(quote).length < SHORTEST_QUOTE) return 'its quote is too short to check';
  return holds(bare(result), bare(quote)) ? undefined : 'its quote is not in what it cites';
}
