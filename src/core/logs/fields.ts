import { isObject } from '../base/json.ts';
import { namedLevel, numberedLevel, severityLevel } from './levels.ts';

// Structured loggers differ only in what they call the same few things, and how deep they put them.

const ERRORS = 'error err exception @x thrown throwable exc_info'.split(' ');
const within = (names: string): string =>
  ERRORS.flatMap((error) => names.split(' ').map((name) => `${error}.${name}`)).join(' ');

/** The names of each part, in lower case and the most trusted first. A dot is also a level of nesting. */
const NAMES = {
  message:
    '@m @mt msg formattedmessage renderedmessage message @message messagetemplate short_message textpayload event log',
  /** A message only beside a severity: in an access log it is the request's. */
  body: 'body body.stringvalue body.value',
  level:
    '@l level_name levelname level severitytext severity_text severity loglevel log_level lvl @level log.level level.name',
  number: 'level priority',
  severity: 'severitynumber severity_number severity',
  time: 'time timestamp ts @timestamp @t asctime datetime t.$date timeunixnano',
  type: within('type class classname exception_class exceptiontype exc_type name kind'),
  cause: `${within('message exception_message exc_value value')} ${ERRORS.join(' ')}`,
  trace: `${within('stacktrace stack_trace stack')} stack_trace stack`,
};
type Part = keyof typeof NAMES;

/** Objects that hold more of the same record. What is in them counts for less. */
const WRAPPERS = 'fields attributes attr context extra record jsonpayload body message'.split(' ');
const MAX_DEPTH = 4;
const DEEPER = 1000;

interface Name {
  parts: { part: Part; rank: number }[];
  /** What may follow it, in an object of that name. */
  below?: Map<string, Name>;
  wraps?: boolean;
}

function nameIn(names: Map<string, Name>, key: string): Name {
  const name = names.get(key) ?? { parts: [] };
  names.set(key, name);
  return name;
}

const ROOT = new Map<string, Name>();
for (const [part, names] of Object.entries(NAMES) as [Part, string][]) {
  for (const [rank, path] of names.split(' ').entries()) {
    const [outer = '', inner] = path.split('.');
    nameIn(ROOT, path).parts.push({ part, rank });
    if (!inner) continue;
    const below = (nameIn(ROOT, outer).below ??= new Map<string, Name>());
    nameIn(below, inner).parts.push({ part, rank });
  }
}
for (const wrapper of WRAPPERS) nameIn(ROOT, wrapper).wraps = true;

type Found = Partial<Record<Part, { text: string; rank: number }>>;

function fits(part: Part, value: unknown): boolean {
  const numeric = part === 'number' || part === 'severity';
  if (typeof value === 'number') return numeric || part === 'time';
  if (typeof value !== 'string' || value === '') return false;
  return part === 'level' || numeric ? numeric === value.charCodeAt(0) < 58 : true;
}

/** OpenTelemetry lists attributes as pairs, and structlog lists a chain of exceptions. */
function asObject(value: unknown): Record<string, unknown> | undefined {
  if (!Array.isArray(value)) return isObject(value) ? value : undefined;
  const items = value.filter(isObject);
  const pairs = items.flatMap(({ key, Key, value: held, Value }) => {
    const [name, boxed] = [key ?? Key, held ?? Value];
    return typeof name === 'string' && isObject(boxed)
      ? [[name, boxed.stringValue ?? boxed.Value] as const]
      : [];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : items[0];
}

function collect(
  fields: Record<string, unknown>,
  names: Map<string, Name>,
  found: Found,
  depth: number,
): void {
  for (const key in fields) {
    const name = names.get(key) ?? names.get(key.toLowerCase());
    if (!name) continue;
    const value = fields[key];
    if (typeof value === 'object') {
      const inner = depth < MAX_DEPTH ? asObject(value) : undefined;
      if (inner && name.below) collect(inner, name.below, found, depth);
      if (inner && name.wraps) collect(inner, ROOT, found, depth + 1);
      continue;
    }
    for (const { part, rank: own } of name.parts) {
      const rank = own + depth * DEEPER;
      if (rank < (found[part]?.rank ?? Infinity) && fits(part, value))
        found[part] = { text: typeof value === 'string' ? value : JSON.stringify(value), rank };
    }
  }
}

function firstLine(text: string): string {
  const trimmed = text.trim();
  const end = trimmed.indexOf('\n');
  return end < 0 ? trimmed : trimmed.slice(0, end).trimEnd();
}

function exceptionOf({ type, cause, trace }: Found): string | undefined {
  const whole = (cause ?? trace)?.text.trim() ?? '';
  // Python names the exception after its frames, and .NET may put them on the same line.
  const [said = ''] = whole.startsWith('Traceback ')
    ? [whole.slice(whole.lastIndexOf('\n') + 1)]
    : firstLine(whole).split('   at ', 1);
  if (!type || type.text === 'Error' || said.includes(type.text))
    return said.trimEnd() || undefined;
  return said === '' ? type.text : `${type.text}: ${said.trimEnd()}`;
}

function levelOf({ level, number, severity }: Found): string | undefined {
  if (level) return namedLevel(level.text);
  if (severity) return severityLevel(Number(severity.text));
  return number && numberedLevel(Number(number.text));
}

/** Serilog leaves out the level of information, and MongoDB's is a letter under `s`. */
function impliedLevel({ s, ctx, '@t': time }: Record<string, unknown>): string | undefined {
  if (time !== undefined) return 'INFO';
  return typeof s === 'string' && ctx !== undefined ? namedLevel(s) : undefined;
}

/** An OTLP export has a batch on each line, and the most severe record speaks for it. */
function recordIn(fields: Record<string, unknown>): Record<string, unknown> {
  if (!fields.resourceLogs) return fields;
  const records = ['resourceLogs', 'scopeLogs', 'logRecords'].reduce(
    (parents, key) => parents.flatMap((parent) => [parent[key]].flat().filter(isObject)),
    [fields],
  );
  const severity = ({ severityNumber }: Record<string, unknown>): number =>
    Number(severityNumber) || 0;
  return records.sort((a, b) => severity(b) - severity(a))[0] ?? fields;
}

/** The level, the message and the exception name the event. The other fields are its values. */
export function readFields(fields: Record<string, unknown>): { text?: string; timestamp?: string } {
  const found: Found = {};
  collect(recordIn(fields), ROOT, found, 0);
  const timestamp = found.time?.text;
  const level = levelOf(found) ?? impliedLevel(fields);
  const isTelemetry =
    found.severity ?? fields.severityText ?? fields.severity_text ?? fields.SeverityText;
  const said = (isTelemetry ? found.body : undefined) ?? found.message;
  const [message, exception] = [said && firstLine(said.text), exceptionOf(found)];
  if (message === undefined && (level === undefined || exception === undefined))
    return { timestamp };
  const text =
    message === undefined || exception === undefined
      ? (message ?? exception ?? '')
      : `${message}: ${exception}`;
  return { text: level ? `${level} ${text}` : text, timestamp };
}
