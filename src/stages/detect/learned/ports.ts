import type { Clock } from '../../../ports/clock.ts';
import type { Telemetry } from '../../../ports/telemetry.ts';
import type { Store } from '../../../store/store.ts';
import type { ListServices } from './services.ts';

export interface LearnedPorts {
  environment: string;
  clock: Clock;
  telemetry: Telemetry;
  store: Pick<Store, 'latest'>;
  listServices: ListServices;
}

export function runsIn(
  environment: string,
  { environments }: { environments?: string[] },
): boolean {
  return environments?.includes(environment) ?? true;
}
