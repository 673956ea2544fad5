import { z } from 'zod';
import { incidentIdOf, slug } from '../../core/api/v1/paths.ts';
import { messageOf } from '../../core/base/errors.ts';
import { truncate } from '../../core/base/text.ts';
import { toInstant } from '../../core/base/time.ts';
import type { Offer } from '../../core/evidence/offers.ts';
import { serviceNamesOf } from '../../core/incident/about.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { definitionOf, WORKLOAD_KINDS } from '../../core/kinds/kinds.ts';
import { causeName } from '../../core/reason/gate.ts';
import { describeTimeline } from '../../present/incident.ts';
import { nameOfSubject } from '../../present/pull-request.ts';
import type { ToolOutput } from '../../present/tool-output.ts';
import { incidentPaths } from '../../store/find.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import type { EnvironmentView } from './read-only-context.ts';

const MAX_INCIDENTS = 20;
const MAX_MOMENTS = 20;
const MAX_SERVICES = 500;

export function summaryOf(
  incident: Incident,
): Record<'id' | 'service' | 'environment' | 'state' | 'opened' | 'latest', string> {
  const { id, opening, resolution } = incident;
  const moments = describeTimeline({ ...incident, resolution: undefined });
  return {
    id,
    service: nameOfSubject(incident),
    environment: opening.environment,
    state: resolution ? 'closed' : 'open',
    opened: toInstant(opening.at),
    latest: truncate(moments.at(-1)?.[1] ?? '', 160),
  };
}

function storyOf(incident: Incident): object {
  const diagnosis = incident.attempts.findLast((attempt) => attempt.diagnosis)?.diagnosis;
  const moments = describeTimeline(incident).map(
    ([at, text]) => `${toInstant(at)} ${truncate(text, 240)}`,
  );
  const left = moments.length - MAX_MOMENTS;
  return {
    ...summaryOf(incident),
    records: incident.path,
    timeline: left > 0 ? moments.toSpliced(1, left, `${left} more came here`) : moments,
    hypotheses: diagnosis?.hypotheses.map((found) => ({
      cause: causeName(found),
      confidence: found.confidence,
      evidence: found.evidence.map(({ shows }) => truncate(shows, 240)),
    })),
  };
}

/** One more than is shown, if there are that many. A folder that cannot be read hides no other. */
export async function recentIncidents(snapshot: Snapshot, service?: string): Promise<Incident[]> {
  const wanted = (incident: Incident): boolean =>
    service === undefined || serviceNamesOf(incident).includes(service);
  const open = (await snapshot.open()).incidents.filter(wanted);
  const closed: Incident[] = [];
  for await (const path of incidentPaths(snapshot)) {
    if (open.length + closed.length > MAX_INCIDENTS) break;
    if (service !== undefined && !incidentIdOf(path).startsWith(slug(service))) continue;
    const incident = await snapshot.incident(path).catch(() => undefined);
    if (incident?.resolution && wanted(incident)) closed.push(incident);
  }
  return [...open, ...closed.sort((a, b) => b.opening.at - a.opening.at)];
}

async function findStory(snapshot: Snapshot, id: string): Promise<ToolOutput['result']> {
  for await (const path of incidentPaths(snapshot)) {
    const incident = incidentIdOf(path) === id ? await snapshot.incident(path) : undefined;
    if (incident) return { status: 'ok', data: storyOf(incident) };
  }
  return { status: 'empty' };
}

/** Only the list of services needs the cluster. */
export interface RecordSource {
  snapshot: Snapshot;
  environment(): EnvironmentView | Promise<EnvironmentView>;
}

interface RecordTool<Arguments extends object = object> extends Offer {
  arguments: z.ZodType<Arguments>;
  read(source: RecordSource, args: Arguments): Promise<ToolOutput>;
}

const servicesTool: RecordTool = {
  name: 'services',
  description: 'The services that can be asked about, and the metric queries.',
  arguments: z.strictObject({}),
  async read(source) {
    const { services, config, unlisted } = await source.environment();
    const data = {
      services: services.slice(0, MAX_SERVICES).map(({ name }) => name),
      queries: config.queries.map(({ name, description }) => ({ name, description })),
    };
    const cut = services.length > MAX_SERVICES || unlisted !== undefined;
    const query = `kubectl get ${WORKLOAD_KINDS.map((kind) => definitionOf(kind).api.plural).join(',')} -A`;
    return { handle: 'services', query, result: { status: 'ok', data, ...(cut && { cut }) } };
  },
};

export const incidentsTool: RecordTool<{ service?: string }> = {
  name: 'incidents',
  description: `Up to ${MAX_INCIDENTS} incidents: the open ones, and then the latest that are closed.`,
  arguments: z.strictObject({
    service: z.string().max(253).optional().describe('Only those of this service.'),
  }),
  async read({ snapshot }, { service }) {
    const found = await recentIncidents(snapshot, service);
    const data = found.slice(0, MAX_INCIDENTS).map(summaryOf);
    const cut = found.length > MAX_INCIDENTS;
    return {
      handle: service === undefined ? 'incidents' : `incidents:${service}`,
      query: 'git log --oneline -- incidents',
      result: data.length > 0 ? { status: 'ok', data, ...(cut && { cut }) } : { status: 'empty' },
    };
  },
};

const incidentTool: RecordTool<{ id: string }> = {
  name: 'incident',
  description: "One incident's story: its alerts, diagnosis, action and outcome.",
  arguments: z.strictObject({
    id: z.string().max(100).describe('As the incidents tool gives it.'),
  }),
  async read({ snapshot }, { id }) {
    const result = await findStory(snapshot, id).catch(
      (error: unknown) => ({ status: 'failed', error: messageOf(error) }) as const,
    );
    return { handle: `incident:${id}`, query: `pullcord show ${id}`, result };
  },
};

/** What `ask` and MCP clients can read of the records. These are not evidence, and no diagnosis keeps them. */
export const RECORD_TOOLS: RecordTool[] = [servicesTool, incidentsTool, incidentTool];
