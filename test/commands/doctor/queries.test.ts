import { expect, it } from 'vitest';
import { stringify } from 'yaml';
import { checkQueries } from '../../../src/commands/doctor/queries.ts';
import { configWith, FILES } from '../../support/config-files.ts';
import { faults } from '../../support/operator.ts';

function shop(names, environment = { prometheus: 'http://prometheus.invalid' }) {
  const component = (name, namespace) =>
    stringify({
      apiVersion: 'backstage.io/v1alpha1',
      kind: 'Component',
      metadata: { name, annotations: { 'backstage.io/kubernetes-namespace': namespace } },
      spec: {},
    });
  const queries = names.map((name) => ({
    name,
    description: name,
    promql: `${name}{service="{{service}}"}`,
  }));
  return configWith({
    'pullcord.yaml': stringify({
      environments: { production: { namespaces: ['shop'], ...environment } },
      defaultTier: 'standard',
    }),
    'catalogs/queries.yaml': `${FILES['catalogs/queries.yaml']}---\n${stringify({ queries })}`,
    'catalogs/services.yaml': [
      component('cart', 'shop'),
      component('web', 'shop'),
      component('mail', 'office'),
    ].join('---\n'),
  });
}

it('tries each query for each watched service, and takes zero for data', async () => {
  const telemetry = {
    async range(query, { to }) {
      const series = { labels: {}, samples: [{ at: to, value: 0 }] };
      if (query.startsWith('broken')) throw new Error('parse error');
      if (query.startsWith('split')) return [series, series];
      return /^absent|^partial.*web|mail/.test(query) ? [] : [series];
    },
  };
  const findings = await checkQueries(
    telemetry,
    shop(['broken', 'split', 'absent', 'partial']),
    'production',
    0,
  );
  expect(findings[1].message).toBe('production: errors gives one series for cart, web.');
  expect(faults(findings)).toEqual([
    'fail queries: production: broken fails for cart: parse error',
    expect.stringContaining('fail queries: production: split fails for cart: the query gave 2'),
    expect.stringContaining('fail queries: production: absent gives no data for cart, web,'),
    expect.stringContaining('warn queries: production: partial gives no data for web,'),
  ]);
});

it('reports a Prometheus that is down once', async () => {
  const telemetry = { range: () => Promise.reject(new Error('no answer')) };
  const findings = await checkQueries(telemetry, shop(['a', 'b']), 'production', 0);
  expect(faults(findings)).toEqual(['fail queries: no answer']);
});
