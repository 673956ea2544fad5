import { isObject } from '../base/json.ts';
import { select, valueUnder } from '../base/select.ts';
import { formatDuration } from '../base/time.ts';
import { PARAMETER } from '../verbs/fields.ts';
import { AuthoredSteps, findVerb } from '../verbs/verbs.ts';
import { SIGN_KINDS, Success } from './catalog.ts';
import type { FileRole } from './files.ts';
import { list, quote, suggest, type Mistake } from './mistake.ts';
import { Freeze } from './policy.ts';

type Mapping = Record<string, unknown>;

/** Paths in its mistakes are relative to the mapping. It leaves wrong types to the schema. */
type Rule = (mapping: Mapping) => Iterable<Mistake>;

export const SIGNS = 'failureClasses.*.requires|supports|predicts|against|unless.*';

/** The placeholders of a catalog's query, and of a template in `pullcord.yaml`. */
const QUERY_NAMES = ['service', 'namespace', 'workload'];
const TEMPLATE_NAMES = [...QUERY_NAMES, 'pods', 'kubeServices', 'window'];

/** Rules between the keys of one mapping. They read raw YAML, so no other mistake hides them. */
const RULES: [role: FileRole, pattern: string, ...rules: Rule[]][] = [
  ['catalog', 'queries.*', knownPlaceholders(QUERY_NAMES, 'promql')],
  ['settings', 'sources.slos.*', exactlyOne('preset', 'errors'), exactlyOne('preset', 'total')],
  ['settings', 'sources.slos.*', knownPlaceholders(TEMPLATE_NAMES, 'errors', 'total')],
  ['settings', 'sources.slos.*.exclusions.*', oneKindOfFreeze, endsAfterItBegins],
  ['settings', 'sources.goldenSignals.queries.*', knownPlaceholders(TEMPLATE_NAMES, 'promql')],
  ['catalog', SIGNS, exactlyOne(...SIGN_KINDS), threshold],
  ['catalog', 'actions.*', declaredParameters, usedParameters, separateEdits, measurableForecast],
  ['catalog', 'actions.*', atMostOne('services', 'target')],
  ['catalog', 'actions.*.parameters.*', defaultInRange],
  ['catalog', 'actions.*.steps.*', rulesOfVerb],
  ['catalog', 'manifests.*.keys', atMostOne('image', 'imageTag')],
  ['catalog', 'actions.*.success', exactlyOne('query', 'workload'), threshold, sustainFits],
  ['catalog', 'actions.*.success', onlyWith('workload', 'query', ['ready'])],
  ['policy', 'freezes.*', oneKindOfFreeze, endsAfterItBegins],
  ['policy', 'autoMerge.*', atMostOne('environments', 'environment')],
];

export function* checkRules(role: FileRole, document: unknown): Generator<Mistake> {
  for (const [, pattern, ...rules] of RULES.filter(([owner]) => owner === role)) {
    for (const { path, value } of select(document, pattern)) {
      if (!isObject(value)) continue;
      for (const rule of rules) {
        for (const found of rule(value)) yield { ...found, path: [...path, ...found.path] };
      }
    }
  }
}

function exactlyOne(...keys: string[]): Rule {
  return function* (mapping) {
    const given = keys.filter((key) => key in mapping);
    if (given.length === 0) {
      yield { path: [], message: `missing one of ${list(keys.map(quote))}`, fix: 'Add one.' };
    } else if (given.length > 1) {
      const message = `${given.map(quote).join(' and ')} cannot be used together`;
      yield { path: [], message, fix: 'Keep only one of them.' };
    }
  };
}

function atMostOne(...keys: string[]): Rule {
  return (mapping) => (keys.some((key) => key in mapping) ? exactlyOne(...keys)(mapping) : []);
}

function onlyWith(needed: string, chosen: string, keys: string[]): Rule {
  return function* (mapping) {
    if (needed in mapping || !(chosen in mapping)) return;
    for (const key of keys.filter((each) => each in mapping)) {
      const message = `"${key}" goes with "${needed}", not with "${chosen}"`;
      yield { path: [key], message, fix: 'Remove it.' };
    }
  };
}

function* rulesOfVerb(step: Mapping): Generator<Mistake> {
  const verb = findVerb(step);
  if (verb?.exactlyOne) yield* exactlyOne(...verb.exactlyOne)(step);
  for (const { field, ...mistake } of verb?.mistakes?.(step) ?? [])
    yield { path: [field], ...mistake };
}

function threshold(mapping: Mapping): Iterable<Mistake> {
  const other = SIGN_KINDS.find((key) => key !== 'query' && key in mapping);
  if (other) return onlyWith('query', other, ['above', 'below'])(mapping);
  return 'query' in mapping ? exactlyOne('above', 'below')(mapping) : [];
}

function knownPlaceholders(names: string[], ...keys: string[]): Rule {
  const known = names.map((name) => `{{${name}}}`);
  return function* (mapping) {
    for (const key of keys) {
      const promql = mapping[key];
      if (typeof promql !== 'string') continue;
      for (const [written] of promql.matchAll(/\{\{[^{}"]*\}{0,2}/g)) {
        if (known.includes(written)) continue;
        const message = `unknown placeholder ${quote(written)}`;
        yield { path: [key], message, fix: suggest(written, known) };
      }
    }
  };
}

function* declaredParameters(action: Mapping): Generator<Mistake> {
  const { parameters = {} } = action;
  if (!isObject(parameters)) return;
  const declared = Object.keys(parameters).map((name) => `$${name}`);
  for (const { path, value } of select(action, 'steps.*.*')) {
    if (typeof value !== 'string' || !PARAMETER.test(value) || declared.includes(value)) continue;
    const fix = suggest(value, declared, 'Declare it under "parameters"');
    yield { path, message: `the action declares no parameter ${quote(value)}`, fix };
  }
}

/** A reference that is slightly off, such as `${size}`, would be written as it stands. */
function* usedParameters(action: Mapping): Generator<Mistake> {
  const values = select(action, 'steps.*.*').map(({ value }) => value);
  // A step that is wrong in itself has been told of, and may be the one that was to use it.
  if (!AuthoredSteps.safeParse(action.steps).success) return;
  if ([...declaredParameters(action)].length > 0) return;
  for (const { path } of select(action, 'parameters.*')) {
    const name = String(path[1]);
    if (values.includes(`$${name}`)) continue;
    const fix = `Write $${name} as the whole of a step's value, or remove it. A command takes none.`;
    yield { path, message: `no step uses the parameter ${quote(name)}`, fix };
  }
}

/** Two edits of one thing would each start from the same before-state. */
function* separateEdits(action: Mapping): Generator<Mistake> {
  const earlier: string[][] = [];
  for (const { path, value } of select(action, 'steps.*')) {
    const thing = (isObject(value) ? findVerb(value)?.touches(value) : undefined) ?? [];
    if (thing.length === 0) continue;
    // They overlap when one is the whole of which the other is a part.
    const overlap = earlier
      .map((other) => (other.length < thing.length ? [other, thing] : [thing, other]))
      .find(([whole = [], part = []]) => whole.every((name, index) => name === part[index]));
    if (overlap) {
      const message = `an earlier step already edits ${overlap[0]?.at(-1) ?? ''}`;
      const fix = 'Keep one of the two steps, or make them separate actions.';
      yield { path: [...path, 'verb'], message, fix };
    }
    earlier.push(thing);
  }
}

function* measurableForecast(action: Mapping): Generator<Mistake> {
  const has = (...path: string[]): boolean => valueUnder(action, path) !== undefined;
  if (!has('forecast', 'change') || !has('success', 'workload') || has('success', 'query')) return;
  const message = 'a forecast "change" needs a success query to measure it';
  const fix = 'Remove "change", or give "success" a query in place of "workload".';
  yield { path: ['forecast', 'change'], message, fix };
}

function* defaultInRange({ min, max, default: value }: Mapping): Generator<Mistake> {
  if (typeof min !== 'number' || typeof max !== 'number') return;
  if (min > max) {
    yield { path: ['min'], message: `min ${min} is above max ${max}`, fix: 'Swap them.' };
  } else if (typeof value === 'number' && (value < min || value > max)) {
    const fix = `Use a default from ${min} to ${max}, or widen the range.`;
    yield { path: ['default'], message: `default ${value} is outside its range`, fix };
  }
}

function* sustainFits(success: Mapping): Generator<Mistake> {
  const window = Success.shape.window.safeParse(success.window).data;
  const sustain = Success.shape.sustain.safeParse(success.sustain).data;
  if (window === undefined || sustain === undefined || sustain <= window) return;
  const subject = 'sustain' in success ? 'sustain' : 'the default sustain of';
  const message = `${subject} ${formatDuration(sustain)} is longer than the window`;
  const fix = `Set "sustain" to ${formatDuration(window)} or less, or lengthen "window".`;
  yield { path: ['sustain'], message, fix };
}

function* oneKindOfFreeze(freeze: Mapping): Generator<Mistake> {
  const given = ['from', 'to', 'cron', 'for'].filter((key) => key in freeze);
  if (['from,to', 'cron,for'].includes(given.join())) return;
  const keys = `${given.map(quote).join(' and ')}${given.length > 1 ? '' : ' alone'}`;
  const message =
    given.length > 0
      ? `a freeze cannot be set by ${keys}`
      : 'the freeze does not say when it applies';
  yield { path: [], message, fix: 'Give either "from" and "to", or "cron" and "for".' };
}

function* endsAfterItBegins(freeze: Mapping): Generator<Mistake> {
  const from = Freeze.shape.from.safeParse(freeze.from).data;
  const to = Freeze.shape.to.safeParse(freeze.to).data;
  if (!from || !to || Date.parse(`${to}Z`) > Date.parse(`${from}Z`)) return;
  const fix = 'Make "to" later than "from".';
  yield { path: ['to'], message: 'the freeze does not end after it begins', fix };
}
