/** What `detection.labels` can say that a label holds. */
export const LABEL_MEANINGS = [
  ...['service', 'namespace', 'cluster', 'url', 'application'],
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'Pod', 'Service', 'Ingress', 'HTTPRoute'],
  ...['HorizontalPodAutoscaler', 'PodDisruptionBudget', 'PersistentVolumeClaim'],
] as const;
export type LabelMeanings = Record<string, (typeof LABEL_MEANINGS)[number]>;

export function labelsFor(meanings: LabelMeanings, meaning: LabelMeanings[string]): string[] {
  return Object.keys(meanings).filter((label) => meanings[label] === meaning);
}
