import { z } from 'zod';
import { isObject } from '../base/json.ts';
import { valueUnder, type Keys } from '../base/select.ts';
import { capitalised } from '../base/text.ts';
import { closest, list, quote, suggest, type Mistake } from './mistake.ts';
import type { ProblemList } from './problem-list.ts';
import type { YamlDocument } from './yaml.ts';

type Issue = z.core.$ZodIssue;

/**
 * Checks a document against its schema, and returns the parsed value if it fits. A misspelt key is
 * reported, then corrected in `source`. So it is not also missed, and its value is still checked.
 */
export function checkShape<T>(
  source: YamlDocument,
  schema: z.ZodType<T>,
  problems: ProblemList,
): T | undefined {
  const result = schema.safeParse(source.value, { error: advise });
  if (result.success) return result.data;
  const { issues } = result.error;
  const corrected = issues.flatMap((issue) => [...correctKeys(source, issue)]);
  problems.report(source, corrected);
  if (corrected.length > 0) return checkShape(source, schema, problems);
  for (const issue of issues)
    problems.report(source, explain(issue, valueUnder(source.value, issue.path)));
  return undefined;
}

function* correctKeys(source: YamlDocument, issue: Issue): Generator<Mistake> {
  if (issue.code !== 'unrecognized_keys') return;
  for (const key of issue.keys) {
    const guess = closest(key, issue.message.split(', '));
    if (guess === undefined || valueUnder(source.value, [...issue.path, guess]) !== undefined)
      continue;
    yield unknownKey(issue.path, key, `Did you mean ${quote(guess)}?`);
    source.rename(issue.path, key, guess);
  }
}

function unknownKey(path: Keys, key: string, fix: string): Mistake {
  return { path: [...path, key], message: `unknown key ${quote(key)}`, fix };
}

const TYPES: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, such as [a, b]',
  object: 'a mapping of keys to values',
  record: 'a mapping of keys to values',
};

const UNITS: Record<string, string> = { string: ' characters', array: ' items' };

/**
 * An issue's message is its fix. This words it wherever the schema has not. For unknown keys it
 * lists the allowed ones, because only here is the schema at hand.
 */
function advise(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys':
      return issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape).join(', ') : '';
    case 'invalid_type':
      if (issue.expected === 'string' && ['number', 'boolean'].includes(typeof issue.input))
        return 'put it in quotes';
      return `write ${TYPES[issue.expected] ?? issue.expected}`;
    case 'too_small':
      if (issue.origin in UNITS && issue.minimum === 1) return 'do not leave it empty';
      return `use ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}${UNITS[issue.origin] ?? ''}`;
    case 'too_big':
      return `use ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}${UNITS[issue.origin] ?? ''}`;
    case 'invalid_format':
      return `make it match ${issue.pattern ?? issue.format}`;
    default:
      return undefined;
  }
}

/** Where people look for a rule that is written elsewhere. */
const ELSEWHERE: [path: RegExp, fix: string][] = [
  [
    /^(?:tiers\.[^.]+\.approv|approvals\.|approvers\.\d+\.(?:approv|reversible|risky|required|min))/,
    'To ask more of a tier or a service, write "approvers: [{ tiers: [critical], count: 2 }]".',
  ],
  [/^tiers\.[^.]+\.freez/, 'To freeze one tier, give an entry of "freezes" its "tiers".'],
];

function* explain(issue: Issue, value: unknown): Generator<Mistake> {
  const { path } = issue;
  const key = quote(path.findLast((each) => typeof each === 'string') ?? '');
  const item = typeof path.at(-1) === 'number' ? `an item of ${key}` : key;
  const subject = path.length === 0 ? 'the document' : item;
  const options = optionsOf(issue);
  const advice = options ? `use one of: ${list(options)}` : issue.message;

  if (issue.code === 'unrecognized_keys') {
    const fix = `Remove it. The keys allowed here are: ${issue.message}.`;
    for (const unknown of issue.keys) {
      const hint = ELSEWHERE.find(([place]) => place.test([...path, unknown].join('.')))?.[1];
      yield unknownKey(path, unknown, hint === undefined ? fix : `${fix} ${hint}`);
    }
  } else if (issue.code === 'invalid_key') {
    const fix = `${capitalised(issue.issues[0]?.message ?? 'rename it')}.`;
    yield { path, message: `${key} is not a valid name`, fix };
  } else if (value === undefined) {
    yield { path, message: `missing key ${key}`, fix: `Add it, and ${advice}.` };
  } else if (value === null) {
    yield { path, message: `${subject} has no value`, fix: `${capitalised(advice)}.` };
  } else if (options && typeof value === 'string') {
    const message = `unknown ${String(path.at(-1))} ${quote(value)}`;
    yield { path, message, fix: suggest(value, options) };
  } else {
    yield {
      path,
      message: `${subject} cannot be ${describe(value)}`,
      fix: `${capitalised(advice)}.`,
    };
  }
}

function optionsOf(issue: Issue): string[] | undefined {
  if (issue.code === 'invalid_value') return issue.values.map(String);
  if (issue.code === 'invalid_union' && 'options' in issue) return issue.options?.map(String);
  return undefined;
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return value.length === 0 ? 'an empty list' : 'this list';
  if (isObject(value)) return Object.keys(value).length === 0 ? 'empty' : 'a mapping';
  if (typeof value !== 'string') return String(value);
  // Problems end up in logs and pull requests, and an address may hold a password.
  return value.includes('@') ? 'this text' : quote(value);
}
