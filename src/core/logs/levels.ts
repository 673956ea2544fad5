/** Other spellings of the levels that the miner and the reasoner know. */
const SPELLINGS = new Map(
  Object.entries({
    TRACE: 'VERBOSE VRB TRC FINER FINEST SILLY',
    DEBUG: 'DBG FINE CONFIG D D1 D2 D3 D4 D5',
    INFO: 'INFORMATION INFORMATIONAL INF I SUCCESS',
    WARN: 'WRN W',
    ERROR: 'E DPANIC EROR',
    FATAL: 'FTL F ALERT EMERGENCY',
  }).flatMap(([level, others]) => others.split(' ').map((other) => [other, level] as const)),
);

const LEVELS = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL'];
const SYSLOG = ['FATAL', 'FATAL', 'FATAL', 'ERROR', 'WARN', 'NOTICE', 'INFO', 'DEBUG'];

export function namedLevel(name: string): string {
  const upper = name.toUpperCase();
  return SPELLINGS.get(upper) ?? upper;
}

/** Syslog's are under 10, pino's and Bunyan's are in tens, and Monolog's in hundreds. */
export function numberedLevel(number: number): string | undefined {
  if (number < 10) return SYSLOG[number];
  return number < 100
    ? LEVELS[Math.floor(number / 10) - 1]
    : LEVELS[Math.min(5, Math.floor(number / 100))];
}

/** OpenTelemetry has four numbers to a level. */
export function severityLevel(number: number): string | undefined {
  return LEVELS[Math.ceil(number / 4) - 1];
}
