import { parse } from 'yaml';
import { METRICS } from '../../src/adapters/metrics/metrics.ts';
import { blocks, code, codes, table } from './markdown.ts';
import { read } from './source.ts';

interface RuleFile {
  groups: {
    rules: { alert: string; labels: { severity: string }; annotations: { summary: string } }[];
  }[];
}

const RULES = 'charts/pullcord/alerts.yaml';

export function metrics(): string {
  const rules = (parse(read(RULES)) as RuleFile).groups.flatMap((group) => group.rules);
  return blocks(
    '# Metrics',
    '`/metrics` serves these. A value that a replica cannot know yet is absent, and not zero.',
    table(
      ['Name', 'Labels', 'Meaning'],
      Object.entries(METRICS).map(([name, [help, ...labels]]) => [
        code(`pullcord_${name}`),
        codes(labels),
        help,
      ]),
    ),
    '## Alerts',
    `These are in [alerts.yaml](../../${RULES}), which Prometheus can load if the job is called \`pullcord\`.`,
    table(
      ['Alert', 'Severity', 'Meaning'],
      rules.map(({ alert, labels, annotations }) => [
        code(alert),
        labels.severity,
        annotations.summary,
      ]),
    ),
  );
}
