import { readFile } from 'node:fs/promises';
import type { Agent } from 'node:http';
import { diag, DiagLogLevel, SpanStatusCode } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { UserError } from '../../core/base/errors.ts';
import type { Log } from '../../ports/log.ts';
import type { StepWatcher } from '../../runtime/queue.ts';
import { proxyFor } from '../system/proxy/route.ts';
import { isSocks } from '../system/proxy/rules.ts';
import { setting } from '../system/variables.ts';

interface Tracing {
  watchStep: StepWatcher;
  /** Sends the spans that are left. */
  stop(): Promise<void>;
}

function exporterSetting(name: string): string | undefined {
  return setting(`OTEL_EXPORTER_OTLP_TRACES_${name}`) ?? setting(`OTEL_EXPORTER_OTLP_${name}`);
}

/** An agent replaces the exporter's own, and so must read the certificates that it would have. */
async function proxyAgent(server: URL): Promise<Agent | undefined> {
  const proxy = await proxyFor(process.env, server);
  if (!proxy || isSocks(proxy)) return undefined;
  const { forwardingAgent, tunnellingAgent } = await import('../system/proxy/agents.ts');
  if (server.protocol === 'http:') return forwardingAgent(proxy, server);
  const [ca, cert, key] = await Promise.all(
    ['CERTIFICATE', 'CLIENT_CERTIFICATE', 'CLIENT_KEY']
      .map(exporterSetting)
      .map(async (file) => (file === undefined ? undefined : readFile(file))),
  );
  return tunnellingAgent(proxy, server, { keepAlive: true, ca, cert, key });
}

/** One span for each step, sent as the standard OTEL_* variables say. Reasons stay in the log, which is redacted. */
export async function startTracing(log: Log): Promise<Tracing> {
  const endpoint = exporterSetting('ENDPOINT') ?? '';
  // The exporter would fall back to localhost without a word.
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint))
    throw new UserError('Write the OTLP endpoint as an address such as http://collector:4318.');
  const warn = (reason: string): void => log.warn({ reason }, 'traces could not be sent');
  const quiet = (): void => undefined;
  diag.setLogger(
    { error: warn, warn, info: quiet, debug: quiet, verbose: quiet },
    DiagLogLevel.WARN,
  );
  const agent = await proxyAgent(new URL(endpoint));
  const exporter = new OTLPTraceExporter(agent && { httpAgentOptions: () => agent });
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'pullcord' }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    spanProcessors: [new BatchSpanProcessor(exporter)],
  });
  const tracer = provider.getTracer('pullcord');

  return {
    watchStep({ stage, key }) {
      const span = tracer.startSpan(stage, { attributes: { 'pullcord.key': key } });
      return (result) => {
        if (['failed', 'stalled'].includes(result)) span.setStatus({ code: SpanStatusCode.ERROR });
        span.setAttribute('pullcord.result', result).end();
      };
    },
    stop: () => provider.shutdown().catch((error: unknown) => warn(String(error))),
  };
}
