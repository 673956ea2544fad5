import type { z } from 'zod';
import type { Tool } from './definition.ts';
import { alertsTool } from './tools/alerts.ts';
import { baselinesTool } from './tools/baselines.ts';
import { changesTool } from './tools/changes.ts';
import { commitsTool } from './tools/commits.ts';
import { configTool } from './tools/config.ts';
import { eventsTool } from './tools/events.ts';
import { fieldTool } from './tools/field.ts';
import { graphTool } from './tools/graph.ts';
import { historyTool } from './tools/history.ts';
import { impactTool } from './tools/impact.ts';
import { logsTool } from './tools/logs.ts';
import { manifestsTool } from './tools/manifests.ts';
import { mcpTool } from './tools/mcp.ts';
import { queryTool } from './tools/query.ts';
import { referencesTool } from './tools/references.ts';
import { restorationTool } from './tools/restoration.ts';
import { rolloutsTool } from './tools/rollouts.ts';
import { runbooksTool } from './tools/runbooks.ts';
import { trackTool } from './tools/track.ts';
import { workloadTool } from './tools/workload.ts';

/** An investigation makes its calls in this order. */
const DEFINITIONS = [
  alertsTool,
  workloadTool,
  referencesTool,
  changesTool,
  rolloutsTool,
  configTool,
  eventsTool,
  logsTool,
  baselinesTool,
  commitsTool,
  queryTool,
  graphTool,
  historyTool,
  runbooksTool,
  fieldTool,
  restorationTool,
  manifestsTool,
  impactTool,
  trackTool,
  mcpTool,
] as const;

export const TOOLS: readonly Tool[] = DEFINITIONS;

type Definition = (typeof DEFINITIONS)[number];
type Named<Name> = Extract<Definition, { name: Name }>;

export type ToolName = Definition['name'];
export type ToolArguments<Name extends ToolName> = z.output<Named<Name>['arguments']>;
export type ToolData<Name extends ToolName> = z.output<Named<Name>['result']>;
export type ToolSign = NonNullable<Definition['signs']>[number];

export type Call = { [Name in ToolName]: { tool: Name; args: ToolArguments<Name> } }[ToolName];

/** A record may name a tool that only a later version has. */
export function toolNamed<Name extends ToolName>(
  name: Name,
): Tool<ToolArguments<Name>, ToolData<Name>>;
export function toolNamed(name: string): Tool | undefined;
export function toolNamed(name: string): Tool | undefined {
  return TOOLS.find((tool) => tool.name === name);
}
