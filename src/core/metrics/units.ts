/** A dashboard's export scales each cell by itself: `950 ms` is followed by `1.2 s`. */
export interface Scaled {
  /** What is left once the scale is taken off, such as `s`, `B` or `req/s`. */
  base: string;
  factor: number;
}

const SECONDS = new Map(
  Object.entries({
    ns: 1e-9,
    'us µs μs': 1e-6,
    ms: 1e-3,
    's sec secs': 1,
    'min mins': 60,
    'h hour hours': 3600,
    'day days': 86_400,
    'week weeks': 604_800,
  }).flatMap(([names, factor]) => names.split(' ').map((name) => [name, factor] as const)),
);

const POWERS: Record<string, number> = { k: 1, K: 1, M: 2, Mil: 2, G: 3, Bil: 3, T: 4, Tri: 4 };
const PREFIXED =
  /^(?:(Mil|Bil|Tri|[kKMGT])(i)? ?)?(|[Bb](?:\/s|ps)?|[a-z]{1,6}\/(?:s|m|min)|cores?|rp[sm])$/;

export function readUnit(suffix: string): Scaled | undefined {
  const seconds = SECONDS.get(suffix);
  if (seconds !== undefined) return { base: 's', factor: seconds };
  const [, prefix = '', binary, base] = PREFIXED.exec(suffix) ?? [];
  if (base === undefined) return undefined;
  return {
    base: base.replace('cores', 'core'),
    factor: (binary ? 1024 : 1000) ** (POWERS[prefix] ?? 0),
  };
}
