/** Every stage, in the order that an incident meets them. The command line needs only the names, so the rest loads on demand. */
const MODULES = {
  detect: () => import('./detect/stage.ts'),
  reason: () => import('./reason/stage.ts'),
  propose: () => import('./propose/stage.ts'),
  review: () => import('./review/stage.ts'),
  reconcile: () => import('./reconcile/stage.ts'),
  learn: () => import('./learn/stage.ts'),
};

export type StageName = keyof typeof MODULES;

export const STAGES = Object.keys(MODULES) as StageName[];

/** Those that a process runs, in order. */
export function stagesIn(only: readonly StageName[] = STAGES): StageName[] {
  return STAGES.filter((name) => only.includes(name));
}

type Definitions = { [Name in StageName]: Awaited<ReturnType<(typeof MODULES)[Name]>>['stage'] };

export async function loadStages(): Promise<Definitions> {
  const loading = STAGES.map(async (name) => [name, (await MODULES[name]()).stage] as const);
  return Object.fromEntries(await Promise.all(loading)) as Definitions;
}
