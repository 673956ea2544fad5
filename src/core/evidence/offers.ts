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

/** What is wrong with a call or a reply, in words for the model or the MCP client that made it. */
export class Mistake extends Error {}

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

/** Turns what a model asked for into a call about one of `services`, or throws a `Mistake`. */
export function callFor(
  name: string,
  given: unknown,
  services: ServiceRef[],
  known: { queries: { name: string }[] },
): Call {
  const tool = toolNamed(name);
  if (!tool?.offered) throw new Mistake(`The tools are ${namesOf(offeredTools())}.`);
  const parsed = argumentsOffered(tool).safeParse(given);
  if (!parsed.success) throw new Mistake(z.prettifyError(parsed.error));
  const { service: serviceName, ...rest } = parsed.data;
  const service = services.find((each) => each.name === serviceName);
  if (!service) throw new Mistake(`The services are ${namesOf(services)}.`);
  const args = { ...service.workload, ...rest };
  const mistake = tool.mistakeIn?.(args, known);
  if (mistake !== undefined) throw new Mistake(mistake);
  return { tool: name, args } as Call;
}
