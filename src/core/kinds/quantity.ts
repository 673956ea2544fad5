const SUFFIXES: Record<string, number | undefined> = {
  m: 1e-3,
  '': 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
};

/** In cores or bytes. */
export function parseQuantity(value: unknown): number | undefined {
  const text = typeof value === 'number' || typeof value === 'string' ? String(value) : '';
  const [, number, suffix = ''] = /^(\d+\.?\d*(?:e\d+)?|\.\d+)([a-zA-Z]{0,2})$/.exec(text) ?? [];
  const scale = SUFFIXES[suffix];
  // Kubernetes keeps thousandths, and rounding to them makes 0.3 and 300m the same number.
  return number === undefined || scale === undefined
    ? undefined
    : Math.round(Number(number) * scale * 1000) / 1000;
}

/** Rounds up to whole millicores or mebibytes, written as the API server would write them. */
export function formatQuantity(resource: 'cpu' | 'memory', amount: number): string {
  const [small, large, unit, per] =
    resource === 'cpu' ? ['m', '', 1e-3, 1000] : ['Mi', 'Gi', 2 ** 20, 1024];
  const count = Math.ceil(Number((amount / unit).toFixed(6)));
  return count % per === 0 ? `${count / per}${large}` : `${count}${small}`;
}

/** Whether any of the bounds in `from` is gone from `to`, or has moved outwards. */
export function widens(
  side: 'most' | 'least',
  from: Record<string, string>,
  to: Record<string, string>,
): boolean {
  return Object.entries(from).some(([resource, bound]) => {
    if (to[resource] === bound) return false;
    const [was, is] = [parseQuantity(bound), parseQuantity(to[resource])];
    return was === undefined || is === undefined || (side === 'most' ? is > was : is < was);
  });
}

/** A count, or a percentage of `total`. */
export function scaled(limit: string, total: number, round: (value: number) => number): number {
  const amount = Number.parseInt(limit, 10) || 0;
  return limit.endsWith('%') ? round((amount * total) / 100) : amount;
}
