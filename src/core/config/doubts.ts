import { unique } from '../base/lists.ts';
import { valueUnder } from '../base/select.ts';
import { ownerName } from './backstage.ts';
import { scopeOf } from './catalog.ts';
import type { Config, Doubts, Problem, ServiceMention } from './config.ts';
import { find, SERVICES_USED, type Mention, type Place } from './mentions.ts';
import { list, quote, suggest } from './mistake.ts';
import {
  checkPolicy,
  checkScope,
  environmentsUnder,
  type Doubt,
  type Rules,
} from './policy-doubts.ts';
import { flawOfQuery } from './promql.ts';
import { declarationOf } from './services.ts';

// Each of these leaves some line of the rules without effect, and the rest sound. So the rules still
// load, and neither an upgrade nor a slip in a hurry stops every fix.

const SERVICES_NAMED: Place[] = [
  ...SERVICES_USED,
  ['settings', 'sources.slos.*.services.*'],
  ['settings', 'sources.goldenSignals.services.*'],
  ['settings', 'sources.goldenSignals.queries.*.services.*'],
];

export function findDoubts(rules: Rules): Doubts {
  const { config } = rules;
  const named = find(rules, ...SERVICES_NAMED).filter(({ name }) => !declarationOf(config, name));
  const doubts: Doubt[] = [
    ...checkEnvironments(rules),
    ...checkRoutes(rules),
    ...checkQueries(rules),
    ...checkActions(rules),
    ...rules.documents.flatMap((document) => [...checkPolicy(rules, document)]),
  ];
  const toProblem = ({ source, path, message, fix }: Doubt): Problem => ({
    file: source.file,
    line: source.lineOf(path),
    message,
    fix,
  });
  return {
    mistakes: doubts.filter(({ isWarning }) => !isWarning).map(toProblem),
    warnings: doubts.filter(({ isWarning }) => isWarning).map(toProblem),
    undeclared: named.map((mention) => withEnvironments(mention, config)),
  };
}

function withEnvironments({ source, path, name }: Mention, config: Config): ServiceMention {
  const entry = path.slice(0, typeof path.at(-1) === 'number' ? -2 : -1);
  const under = (key: string): unknown => valueUnder(source.value, [...entry, key]);
  const given = path[0] === 'live' ? path[1] : (under('environments') ?? under('environment'));
  const environments = environmentsUnder(source, config).filter(
    (environment) => given === undefined || [given].flat().includes(environment),
  );
  return { file: source.file, line: source.lineOf(path), name, environments };
}

/** With no context, each may be the cluster that its own Pullcord runs in. */
function* checkEnvironments(rules: Rules): Generator<Doubt> {
  const { environments } = rules.config.settings;
  const mentions = find(rules, ['settings', 'environments~']);
  for (const [index, { source, path, name }] of mentions.entries()) {
    for (const { name: other } of mentions.slice(0, index)) {
      const [a, b] = [environments[other], environments[name]];
      if (!a || !b || a.context !== b.context) continue;
      const shared =
        a.namespaces?.filter((each) => b.namespaces?.includes(each) ?? true) ?? b.namespaces;
      const isWarning = a.context === undefined;
      if (shared?.length === 0 || (isWarning && a.prometheus !== b.prometheus)) continue;
      const what = shared ? `the namespace ${list(shared)}` : 'every namespace';
      const where = a.context === undefined ? 'and name no context' : `in ${quote(a.context)}`;
      const message = `${other} and ${name} both watch ${what} ${where}`;
      const fix =
        'Give each its own "context" or "namespaces", or both would fix the same workloads.';
      yield { source, path, message, fix, isWarning };
    }
  }
}

/** Only a declared service has an owner. While none has, a route may simply have been written first. */
function* checkRoutes(rules: Rules): Generator<Doubt> {
  const owners = unique(rules.config.services.flatMap(({ owner }) => owner ?? []).map(ownerName));
  for (const { source, path, name } of find(rules, [
    'settings',
    'notifications.routes.*.owners.*',
  ])) {
    if (owners.includes(ownerName(name))) continue;
    const message = `no service has the owner ${quote(name)}, so this route hears nothing for it`;
    const fix = suggest(ownerName(name), owners, 'Make it the "spec.owner" of a Component');
    yield { source, path, message, fix, isWarning: owners.length === 0 };
  }
}

function* checkQueries(rules: Rules): Generator<Doubt> {
  const queries = find(
    rules,
    ['catalog', 'queries.*.promql'],
    ['settings', 'sources.slos.*.errors|total'],
    ['settings', 'sources.goldenSignals.queries.*.promql'],
  );
  for (const { source, path, name: query } of queries) {
    const flaw = flawOfQuery(query);
    const fix = 'Try it in Prometheus, and copy the whole of it.';
    if (flaw !== undefined) yield { source, path, message: `the query ${flaw}`, fix };
  }
}

function* checkActions(rules: Rules): Generator<Doubt> {
  for (const { source, path, name } of find(rules, ['catalog', 'actions.*.name'])) {
    const action = rules.config.actions.find((each) => each.name === name);
    if (action) yield* checkScope(scopeOf(action), source, path.slice(0, -1), rules.config);
  }
}
