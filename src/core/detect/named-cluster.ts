import { labelsFor } from '../config/alert-sources.ts';
import type { Settings } from '../config/settings.ts';

/** Argo CD's and Istio's name the cluster that is spoken of, which need not be the one that speaks. */
const DESTINATION_LABELS = ['dest_server', 'destination_cluster'];

/** What those two write when it is their own cluster, or they do not know. */
const LOCAL = /^(|unknown|Kubernetes|https:\/\/kubernetes\.default\.svc[\w.:/]*)$/;

/** Where an alert has several, the likeliest to name a Kubernetes cluster comes first. */
const CLUSTER_LABELS = [
  /^cluster$/,
  /^(k8s|kube|kubernetes)[_.]?cluster([_.]?(name|id))?$/i,
  /^cluster[_.]?(name|id)$/i,
];

/** These say nothing of a cluster, unless they name another environment or another stage. */
const ENVIRONMENT_LABEL = /^(deployment[_.])?env(ironment)?([_.]name)?$/i;

const BEFORE_PRODUCTION =
  /(?<![a-z])(stag(e|ing)|stg|dev(elop(ment)?)?|test(ing)?|qa|uat|sandbox|(pre|non)-?prod(uction)?)(?![a-z])/i;

/** Whether just one of them is for production, which an environment is unless its name says otherwise. */
function isOtherStage(value: string, environment: string): boolean {
  return BEFORE_PRODUCTION.test(environment)
    ? /^pro?d/i.test(value)
    : BEFORE_PRODUCTION.test(value);
}

/** The cluster that an alert says it is from, where the settings do not say that it is this one. */
export interface NamedCluster {
  label: string;
  value: string;
  /** A pod that the alert names may be that of a reporter in some other cluster. */
  remote: boolean;
  /** The other environment that goes by this name. */
  rival?: string;
}

export function namedCluster(
  labels: Record<string, string>,
  { environments, detection }: Settings,
  environment: string,
): NamedCluster | undefined {
  if (environments[environment]?.match) return undefined;
  const called = (value: string | undefined): string[] =>
    Object.entries(environments)
      .filter(([name, { context }]) => value !== undefined && [name, context].includes(value))
      .map(([name]) => name);
  const matching = (pattern: RegExp): string[] =>
    Object.keys(labels)
      .filter((key) => pattern.test(key))
      .sort();
  const stages = matching(ENVIRONMENT_LABEL);
  const label = [
    ...DESTINATION_LABELS.filter((key) => !LOCAL.test(labels[key] ?? '')),
    ...stages.filter((key) => called(labels[key]).some((name) => name !== environment)),
    ...labelsFor(detection.labels, 'cluster'),
    ...CLUSTER_LABELS.flatMap(matching),
    ...stages.filter((key) => isOtherStage(labels[key] ?? '', environment)),
  ].find((key) => Object.hasOwn(labels, key) && labels[key] !== '');
  const value = label && labels[label];
  if (!label || !value || called(value).includes(environment)) return undefined;
  return { label, value, remote: DESTINATION_LABELS.includes(label), rival: called(value)[0] };
}

/**
 * Tells whether a Prometheus with these `ALERTS` series is raising an alert. It adds its external
 * labels only as it sends one, so a series that has the cluster's label is from a store that holds
 * several clusters, and says nothing of which is this one.
 */
export function raisedBy(
  series: Record<string, string>[],
): (labels: Record<string, string>, named: NamedCluster) => boolean {
  const valuesOf = (labels: Record<string, string>, keys: string[]): string =>
    JSON.stringify(keys.map((key) => labels[key]));
  // By the labels that they have, so that a storm is not compared pair by pair.
  const shapes = new Map<string, { keys: string[]; values: Set<string> }>();
  for (const labels of series) {
    const keys = Object.keys(labels).filter((key) => key !== '__name__' && key !== 'alertstate');
    const shape = shapes.get(keys.sort().join()) ?? { keys, values: new Set() };
    shapes.set(keys.join(), shape);
    shape.values.add(valuesOf(labels, keys));
  }
  return (labels, { label }) =>
    [...shapes.values()].some(
      ({ keys, values }) =>
        keys.includes('alertname') && !keys.includes(label) && values.has(valuesOf(labels, keys)),
    );
}

export function describeDoubt({ label, value, rival }: NamedCluster, environment: string): string {
  const said = `${label}=${JSON.stringify(value.slice(0, 100))}`;
  const why =
    rival === undefined
      ? 'nothing shows that to be this cluster'
      : `that is the environment ${rival}`;
  return `it has ${said}, and ${why}. Say which alerts are ${environment}'s own with environments.${environment}.match in pullcord.yaml`;
}
