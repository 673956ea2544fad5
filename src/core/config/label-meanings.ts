/** What `detection.labels` can say that a label holds. */
export const LABEL_MEANINGS = [
  ...['service', 'namespace', 'cluster', 'url', 'application'],
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'Pod', 'Service', 'Ingress', 'HTTPRoute'],
  ...['HorizontalPodAutoscaler', 'PodDisruptionBudget', 'PersistentVolumeClaim'],
] as const;
