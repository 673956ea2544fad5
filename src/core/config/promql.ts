const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}' };

/** A string, a comment, a quote that opens no whole string, or a bracket. */
const TOKENS = /"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`|#[^\n]*|["'`()[\]{}]/gs;

/**
 * What is wrong with a query in every dialect. Prometheus's own grammar would refuse what MetricsQL
 * and Thanos add, so the rest is left to `doctor`, which asks the server.
 */
export function flawOfQuery(query: string): string | undefined {
  const open: string[] = [];
  for (const [token] of query.matchAll(TOKENS)) {
    if (/^["'`]$/.test(token)) return `has a ${token} that is never closed`;
    if (token in CLOSERS) open.push(token);
    if (!/^[)\]}]$/.test(token)) continue;
    const opener = open.pop();
    if (opener === undefined) return `has a ${token} that closes nothing`;
    if (CLOSERS[opener] !== token) return `has a ${opener} that is closed by ${token}`;
  }
  if (open.length > 0) return `has a ${open.at(-1) ?? ''} that is never closed`;
  const bare = query.replace(TOKENS, (token) => (token.startsWith('#') ? '' : 'x'));
  return /[-+*/%^<>=,]$/.test(bare.trimEnd()) ? 'ends with an operator' : undefined;
}
