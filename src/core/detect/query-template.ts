import type { ServiceRef } from '../api/v1/incident.ts';
import { formatDuration, type Duration } from '../base/time.ts';
import { renderQuery } from '../config/services.ts';
import { podNamePattern } from '../kinds/generated-names.ts';

/** Which of a joined query's parts a series came from. */
export const PART_LABEL = 'pullcord_part';

/** Where its Kubernetes Services are not known, they are taken to have the workload's name. */
export function fillTemplate(
  promql: string,
  service: ServiceRef,
  window: Duration,
  kubeServices = [service.workload.name],
): string {
  // No Service has this name, whereas an empty pattern would match every series that names none.
  const pattern = kubeServices.join('|').replaceAll('.', '[.]') || '_';
  return renderQuery({ promql }, service)
    .replaceAll('{{pods}}', () => podNamePattern(service.workload))
    .replaceAll('{{kubeServices}}', pattern)
    .replaceAll('{{window}}', formatDuration(window));
}

/** Many queries as one request. The line break ends any comment in a query. */
export function joinQueries(queries: string[]): string {
  return queries
    .map((query, index) => `label_replace(${query}\n, "${PART_LABEL}", "${index}", "", "")`)
    .join(' or ');
}
