/** What `detection.labels` can say that a label holds. */
export const MEANINGS = [
  ...['service', 'namespace', 'cluster', 'url', 'application'],
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'Pod', 'Service', 'Ingress', 'HTTPRoute'],
  ...['HorizontalPodAutoscaler', 'PodDisruptionBudget', 'PersistentVolumeClaim'],
] as const;
export type Meanings = Record<string, (typeof MEANINGS)[number]>;

export function labelsFor(meanings: Meanings, meaning: Meanings[string]): string[] {
  return Object.keys(meanings).filter((label) => meanings[label] === meaning);
}
