import type { PodTemplate } from '../kinds/objects.ts';

/** Prometheus's exporters that report on something else. An app that merely has the word in its name is none. */
const EXPORTER = new RegExp(
  '(^|[-_/])(kube-state-metrics|kubelet|cadvisor|pushgateway|(' +
    'node|windows|blackbox|snmp|json|sql|script|process|statsd|graphite|collectd|jmx|cloudwatch|' +
    'stackdriver|azure-metrics|postgres(ql)?|pgbouncer|mysqld?|mongodb|redis|memcached|kafka(-lag)?|' +
    'rabbitmq|nats|elasticsearch|consul|haproxy|apache|nginx(-prometheus)?|certificate|ssl|dcgm' +
    ')[-_]exporter)($|[-_:@/])',
);

export function namesExporter(text: string): boolean {
  return EXPORTER.test(text);
}

/** By the main container, which comes first: an exporter beside a database reports on its own pod. */
export function runsExporter({ metadata, spec }: PodTemplate): boolean {
  const { app = '', 'app.kubernetes.io/name': product = app } = metadata?.labels ?? {};
  return [product, spec.containers[0]?.image.split('/').at(-1) ?? ''].some(namesExporter);
}
