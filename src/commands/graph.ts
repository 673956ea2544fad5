import { UserError } from '../core/base/errors.ts';
import type { ServiceCatalog } from '../core/config/config.ts';
import { byPath } from '../core/config/files.ts';
import { dependenciesOf, dependentsOf, edgesOf, keyOf } from '../core/config/graph.ts';
import { loadServiceCatalog } from '../core/config/load.ts';
import { quote, suggest } from '../core/config/mistake.ts';
import type { GraphView } from '../present/graph.ts';
import { formatProblems } from '../present/problems.ts';
import { readConfigFiles } from './validate.ts';

export function catalogIn(files: ReadonlyMap<string, string>): ServiceCatalog {
  const loaded = loadServiceCatalog(files);
  if (!loaded.ok) throw new UserError(formatProblems(loaded.problems));
  return loaded.catalog;
}

/** Reads the working folder, so that a draft can be looked at before it is committed. */
export async function graph(dir: string, asked?: string): Promise<GraphView> {
  const catalog = catalogIn(await readConfigFiles(dir));
  const edges = edgesOf(catalog).sort((a, b) => byPath(keyOf(a), keyOf(b)));
  const named = [
    ...catalog.services.map(({ name }) => name),
    ...edges.flatMap(({ from, to }) => [from, to]),
  ];
  const services = [...new Set(named)].sort(byPath);
  if (services.length === 0)
    throw new UserError(
      `There are no services in ${dir}/catalogs. Draft them with pullcord discover.`,
    );
  if (asked === undefined) return { services, edges, ties: catalog.ties };

  const service =
    services.find((name) => name.toLowerCase() === asked.toLowerCase()) ??
    catalog.services.find(({ workload }) => workload.name === asked)?.name;
  if (service === undefined)
    throw new UserError(`The graph has no service ${quote(asked)}. ${suggest(asked, services)}`);
  const [dependents, dependencies] = [dependentsOf(edges, service), dependenciesOf(edges, service)];
  const above = new Set([service, ...dependents.map((reached) => reached.service)]);
  const below = new Set([service, ...dependencies.map((reached) => reached.service)]);
  const own = catalog.ties.filter((tie) => tie.service === service);
  return {
    service,
    dependents,
    dependencies,
    services: services.filter((name) => above.has(name) || below.has(name)),
    edges: edges.filter(({ from, to }) => above.has(to) || below.has(from)),
    ties: catalog.ties.filter((tie) =>
      own.some(({ kind, name }) => kind === tie.kind && name === tie.name),
    ),
  };
}
