import { ServiceEntity } from '../../src/core/config/backstage.ts';
import { CatalogDocument } from '../../src/core/config/catalog.ts';
import { KillSwitch, Policy } from '../../src/core/config/policy.ts';
import { Settings } from '../../src/core/config/settings.ts';
import { PRESETS, presetSignals } from '../../src/core/metrics/presets.ts';
import { AuthoredSteps } from '../../src/core/verbs/verbs.ts';
import { blocks, code } from './markdown.ts';
import { SchemaPage } from './schema.ts';

export function settings(): string {
  return blocks(
    '# Settings',
    'These are the keys of `pullcord.yaml`.',
    new SchemaPage().describe(Settings),
  );
}

export function catalog(): string {
  const page = new SchemaPage();
  page.link(AuthoredSteps.element, 'step', 'verbs.md');
  return blocks(
    '# Catalog',
    'Any `.yaml` or `.yml` file under `catalogs/` may hold these keys.',
    page.describe(CatalogDocument),
    '## Backstage entities',
    'Those files may also hold Backstage entities. Pullcord reads only these keys.',
    page.describe(ServiceEntity, '', 3),
  );
}

export function policy(): string {
  const page = new SchemaPage();
  return blocks(
    '# Policy',
    'These are the keys of a file in `policies/`.',
    page.describe(Policy),
    '## The kill switch',
    'These are the keys of `policies/kill-switch.yaml`.',
    page.describe(KillSwitch),
  );
}

export function presets(): string {
  return blocks(
    '# Metric presets',
    'These are the queries that each preset runs. An SLO counts the same failures as `errors` does.',
    ...PRESETS.flatMap(presetSignals).map(({ name, kind, minChange, promql }) =>
      blocks(
        `## ${code(name)}`,
        `Its \`kind\` is ${code(kind)}${minChange ? `, and its \`minChange\` is ${minChange}` : ''}.`,
        `\`\`\`promql\n${promql.replaceAll('\n', '').replace(/ (or|and|\/) /g, '\n$1 ')}\n\`\`\``,
      ),
    ),
  );
}
