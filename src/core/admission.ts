import { phaseOf, type Incident } from './records/fold.ts';
import { branchOf, incidentPathOfBranch } from './records/paths.ts';
import { leadSignal, worstFirst } from './records/status.ts';
import { isGraver } from './severity.ts';

/**
 * The incidents whose proposal must wait for a place among the open pull requests, worst first.
 * None waits for the place of a lesser incident, which only a person could free.
 */
export function waitingForRoom(
  incidents: Incident[],
  openBranches: string[],
  limit: number,
): Incident[] {
  const isOpen = ({ path }: Incident): boolean =>
    openBranches.some((branch) => incidentPathOfBranch(branch) === path);
  const needsPlace = ({ attempts }: Incident): boolean =>
    attempts.some((one) => phaseOf(one) === 'proposed' && !openBranches.includes(branchOf(one)));
  const holders = incidents.filter(isOpen).map((incident) => leadSignal(incident).severity);
  return worstFirst(incidents.filter(needsPlace)).filter((incident) => {
    const { severity } = leadSignal(incident);
    if (holders.filter((held) => !isGraver(severity, held)).length >= limit) return true;
    holders.push(severity);
    return false;
  });
}
