import { github } from '../adapters/github/definition.ts';
import { local } from '../adapters/local/definition.ts';
import type { ForgeDefinition, Workspace } from '../ports/forge-definition.ts';

/** Every forge. The first is the default: it takes whatever no later one recognises. */
export const FORGES: [ForgeDefinition, ...ForgeDefinition[]] = [github, local];

/** The names of the hosted forges, for a message. */
export const HOSTED = FORGES.flatMap(({ hosted, title }) => (hosted ? title : [])).join(' or ');

export function forgeOf(workspace: Workspace): ForgeDefinition {
  return FORGES.findLast((forge) => forge.recognises(workspace)) ?? FORGES[0];
}
