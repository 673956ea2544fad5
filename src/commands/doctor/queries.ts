import type { ServiceRef } from '../../core/api/v1/incident.ts';
import { messageOf } from '../../core/base/errors.ts';
import { someOf } from '../../core/base/text.ts';
import type { Time } from '../../core/base/time.ts';
import type { Query } from '../../core/config/catalog.ts';
import type { Config } from '../../core/config/config.ts';
import { isWatched, renderQuery } from '../../core/config/services.ts';
import type { Telemetry } from '../../ports/telemetry.ts';
import type { Finding } from '../../present/findings.ts';
import { readValues } from '../../runtime/metric-values.ts';
import { link } from './link.ts';

const QUERIES = link('queries');
const MAX_NAMED = 5;

type HasData = (promql: string) => Promise<boolean>;

/** Who a query is tried for, and each form that it may take for them. One with data is enough. */
interface Trial {
  name: string;
  forms: string[];
}

function trialsOf(query: Query, config: Config, environment: string): Trial[] {
  if (!/\{\{\s*\w+\s*\}\}/.test(query.promql))
    return [{ name: environment, forms: [query.promql] }];
  const needsNamespace = /\{\{\s*namespace\s*\}\}/.test(query.promql);
  const watched =
    config.settings.environments[environment]?.namespaces ?? (needsNamespace ? [] : ['']);
  return config.services.flatMap(({ name, workload }) => {
    const namespaces = workload.namespace === undefined ? watched : [workload.namespace];
    const places = namespaces
      .filter((namespace) => isWatched(config, environment, namespace))
      .map((namespace): ServiceRef => ({
        name,
        workload: { kind: 'Deployment', ...workload, namespace },
      }));
    const forms = [...new Set(places.map((service) => renderQuery(query, service)))];
    return forms.length > 0 ? [{ name, forms }] : [];
  });
}

async function checkQuery(title: string, trials: Trial[], hasData: HasData): Promise<Finding> {
  if (trials.length === 0)
    return QUERIES.skip(`${title} has no declared service in a watched namespace to be tried for.`);
  const empty: Trial[] = [];
  for (const trial of trials) {
    try {
      if (!(await Promise.all(trial.forms.map(hasData))).includes(true)) empty.push(trial);
    } catch (error) {
      // The next service would most likely fail the same way, and may take as long to.
      return QUERIES.fail(
        `${title} fails for ${trial.name}: ${messageOf(error)}`,
        `Correct it in catalogs/. It ran as: ${trial.forms[0] ?? ''}`,
      );
    }
  }
  const names = (some: Trial[]): string[] => some.map(({ name }) => name);
  if (!empty[0])
    return QUERIES.ok(`${title} gives one series for ${someOf(names(trials), MAX_NAMED)}.`);
  // Not every service need have every metric, but a query that fits none is wrong.
  return QUERIES[empty.length === trials.length ? 'fail' : 'warn'](
    `${title} gives no data for ${someOf(names(empty), MAX_NAMED)}, so it would be unmeasured there.`,
    `Check its metric and labels in Prometheus. It ran as: ${empty[0].forms[0] ?? ''}`,
  );
}

export async function checkQueries(
  telemetry: Telemetry,
  config: Config,
  environment: string,
  now: Time,
): Promise<Finding[]> {
  const address = config.settings.environments[environment]?.prometheus;
  if (address === undefined && config.queries.length === 0)
    return [QUERIES.ok(`${environment}: the catalog has none, so Prometheus is not needed.`)];
  const hasData: HasData = async (promql) => (await readValues(telemetry, promql, now))[0] !== null;
  const reach = `Set environments.${environment}.prometheus in pullcord.yaml to an address that answers here, and prometheusTenant, PULLCORD_PROMETHEUS_TOKEN or PULLCORD_PROMETHEUS_AUTHORIZATION if it needs them.`;

  return QUERIES.guard(reach, async () => {
    // So that a server that is down is one failure, and not one for each query.
    await hasData('vector(1)');
    const findings = await Promise.all(
      config.queries.map((query) =>
        checkQuery(`${environment}: ${query.name}`, trialsOf(query, config, environment), hasData),
      ),
    );
    return [QUERIES.ok(`${environment}: Prometheus answers.`), ...findings];
  });
}
