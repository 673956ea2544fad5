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

/** Why a citation does not hold, if it does not. `result` is what the cited call returned, if it was made. */
export function faultOf(quote: string, result: string | undefined): string | undefined {
  if (result === undefined) return 'it cites what no tool returned';
  if (bare(quote).length < SHORTEST_QUOTE) return 'its quote is too short to check';
  return holds(bare(result), bare(quote)) ? undefined : 'its quote is not in what it cites';
}
