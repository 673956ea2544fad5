import type { Clock } from '../../../ports/clock.ts';
import type { Telemetry } from '../../../ports/telemetry.ts';
import type { Records } from '../../../store/records.ts';
import type { ListServices } from './services.ts';

export interface LearnedPorts {
  environment: string;
  clock: Clock;
  telemetry: Telemetry;
  records: Pick<Records, 'latest'>;
  listServices: ListServices;
}

export function runsIn(
  environment: string,
  { environments }: { environments?: string[] },
): boolean {
  return environments?.includes(environment) ?? true;
}
