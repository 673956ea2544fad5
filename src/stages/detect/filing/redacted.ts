import { truncate } from '../../../core/base/text.ts';
import type { Config } from '../../../core/config/config.ts';
import type { Located } from '../../../core/detect/intake.ts';
import { MAX_LABELS } from '../../../core/detect/notification.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { redactEach } from '../../../core/redact/secret-references.ts';

/** Limit: A label's name is cut to this. */
const MAX_LABEL_NAME_LENGTH = 200;

/** Twenty times what is kept of a text. Redacting the rest would only take time. */
const MAX_READ = 20_000;

function mapLabels(
  labels: Record<string, string>,
  change: (name: string, value: string) => [string, string],
): Record<string, string> {
  // A webhook refuses more, but a poll cannot.
  const kept = Object.entries(labels).slice(0, MAX_LABELS);
  return Object.fromEntries(kept.map((label) => change(...label)));
}

/** Only outside text goes through, since a fingerprint could be taken for a card number. */
export async function redacted(
  reports: Located[],
  config: Config,
  cluster: ClusterReader,
): Promise<Located[]> {
  const head = (text: string): string => truncate(text, MAX_READ);
  const texts = await redactEach(
    cluster,
    reports.map(({ service, unmatched, signal: { name, summary, labels, links, facts } }) => {
      const signal = {
        name: head(name),
        summary: summary && head(summary),
        labels: mapLabels(labels, (key, value) => [head(key), head(value)]),
        links,
        facts,
      };
      return { workload: service?.workload, value: { unmatched, signal } };
    }),
    config.settings.redact,
  );
  return reports.map((report, index) => {
    const signal = { ...report.signal, ...texts[index]?.signal };
    const labels = mapLabels(signal.labels, (key, value) => [
      truncate(key, MAX_LABEL_NAME_LENGTH),
      value,
    ]);
    return { ...report, unmatched: texts[index]?.unmatched, signal: { ...signal, labels } };
  });
}
