import { z } from 'zod';
import type { ServiceRef } from '../api/v1/incident.ts';
import type { Tool } from './definition.ts';
import { toolNamed, TOOLS, type Call } from './list.ts';

/** A tool as a model or an MCP client sees it. */
export interface Offer {
  name: string;
  description: string;
  arguments: z.ZodType<object>;
}

const Service = z.string().max(253).describe('The name of a service.');

function argumentsOffered({ offered }: Tool): z.ZodType<{ service: string }> {
  return z.strictObject({ service: Service, ...offered });
}

export function offeredTools(): Offer[] {
  return TOOLS.filter(({ offered }) => offered).map((tool) => ({
    name: tool.name,
    description: tool.description,
    arguments: argumentsOffered(tool),
  }));
}

function namesOf(things: { name: string }[]): string {
  return things.map(({ name }) => name).join(', ');
}

/** Turns what a model asked for into a call about one of `services`, or says what is wrong with it. */
export function callFor(
  name: string,
  given: unknown,
  services: ServiceRef[],
  known: { queries: { name: string }[] },
): Call | { error: string } {
  const tool = toolNamed(name);
  if (!tool?.offered) return { error: `The tools are ${namesOf(offeredTools())}.` };
  const parsed = argumentsOffered(tool).safeParse(given);
  if (!parsed.success) return { error: z.prettifyError(parsed.error) };
  const { service: serviceName, ...rest } = parsed.data;
  const service = services.find((each) => each.name === serviceName);
  if (!service) return { error: `The services are ${namesOf(services)}.` };
  const args = { ...service.workload, ...rest };
  const error = tool.mistakeIn?.(args, known);
  return error === undefined ? ({ tool: name, args } as Call) : { error };
}
