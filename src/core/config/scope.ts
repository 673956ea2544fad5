import { z } from 'zod';
import { Name, ServiceName } from '../base/fields.ts';
import { present } from '../base/lists.ts';

/** The one way to say what a rule or an action is for. Each list that is given must fit. */
export const Scope = {
  services: z
    .array(ServiceName)
    .min(1)
    .optional()
    .describe('The services that it is for. By default, all.'),
  tiers: z.array(Name).min(1).optional().describe('The tiers that it is for. By default, all.'),
  environments: z
    .array(Name)
    .min(1)
    .optional()
    .describe('The environments that it is for. By default, all.'),
};
export type Scope = z.infer<z.ZodObject<typeof Scope>>;

const KEYS = ['services', 'tiers', 'environments'] as const;

/** With no `service`, it stands for each service of the tier that no rule names. */
export interface TieredService {
  service?: string;
  tier: string;
}

/** It leaves `environments` to `isIn`. */
export function covers({ services, tiers }: Scope, { service = '', tier }: TieredService): boolean {
  return (services?.includes(service) ?? true) && (tiers?.includes(tier) ?? true);
}

export function isIn({ environments }: Scope, environment: string): boolean {
  return environments?.includes(environment) ?? true;
}

export function contains(outer: Scope, inner: Scope): boolean {
  return KEYS.every(
    (key) => !outer[key] || inner[key]?.every((name) => outer[key]?.includes(name)),
  );
}

/** What both are for, if there is anything. */
export function sharedScope(a: Scope, b: Scope): Scope | undefined {
  const shared = KEYS.map(
    (key) => [key, b[key]?.filter((name) => a[key]?.includes(name) ?? true) ?? a[key]] as const,
  );
  return shared.some(([, names]) => names?.length === 0) ? undefined : Object.fromEntries(shared);
}

/** Such as `for cart on tiers critical in staging`. */
export function describeScope({ services, tiers, environments }: Scope): string {
  return present(
    services && `for ${services.join(', ')}`,
    tiers && `on tiers ${tiers.join(', ')}`,
    environments && `in ${environments.join(', ')}`,
  ).join(' ');
}
