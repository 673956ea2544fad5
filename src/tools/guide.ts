import { z } from 'zod';
import type { ServiceRef } from '../core/api/v1/incident.ts';
import type { Call, ToolName } from '../core/api/v1/observation.ts';
import type { Config } from '../core/config/config.ts';

const About = z.strictObject({ service: z.string().max(253).describe('The name of a service.') });

interface Offer {
  description: string;
  arguments: z.ZodType<{ service: string; query?: string; search?: string }>;
}

/** The tools that a model may call. `field` and `manifests` serve the verbs alone. */
export const OFFERED = {
  alerts: { description: 'The alerts that are firing for a service.', arguments: About },
  workload: { description: 'Its replicas, and what is wrong with its pods.', arguments: About },
  events: { description: "The last hour's Kubernetes warnings about it.", arguments: About },
  rollouts: {
    description: 'Its revisions, newest first, with what each changed.',
    arguments: About,
  },
  config: { description: 'Recent edits to its ConfigMaps, by time and key.', arguments: About },
  commits: { description: 'Recent commits to its manifests.', arguments: About },
  logs: {
    description: "Its logs as patterns with samples, a crashed container's included.",
    arguments: About,
  },
  query: {
    description: 'The last half hour of a metric query from the catalog.',
    arguments: About.extend({ query: z.string().max(63).describe('The name of the query.') }),
  },
  graph: { description: 'What it calls, and what calls it.', arguments: About },
  history: { description: 'Its past incidents, and how they ended.', arguments: About },
  runbooks: {
    description: 'The runbooks that best match some words.',
    arguments: About.extend({ search: z.string().min(1).max(200).describe('A few words.') }),
  },
} satisfies Partial<Record<ToolName, Offer>>;

/** Turns what a model asked for into a call about one of `services`, or says what is wrong with it. */
export function callFor(
  tool: string,
  given: unknown,
  services: ServiceRef[],
  { queries }: Config,
): Call | { error: string } {
  const offer = Object.entries<Offer>(OFFERED).find(([name]) => name === tool)?.[1];
  if (!offer) return { error: `The tools are ${Object.keys(OFFERED).join(', ')}.` };
  const parsed = offer.arguments.safeParse(given);
  if (!parsed.success) return { error: z.prettifyError(parsed.error) };
  const { service: name, ...rest } = parsed.data;
  const service = services.find((known) => known.name === name);
  if (!service)
    return { error: `The services are ${services.map((known) => known.name).join(', ')}.` };
  if (rest.query !== undefined && !queries.some((known) => known.name === rest.query))
    return { error: `The queries are ${queries.map((known) => known.name).join(', ') || 'none'}.` };
  return { tool: tool as ToolName, args: { ...service.workload, ...rest } };
}
