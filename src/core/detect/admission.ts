import { branchOf, incidentPathOfBranch } from '../api/v1/paths.ts';
import { isMoreSevere } from '../base/severity.ts';
import { phaseOf, type Incident } from '../incident/fold.ts';
import { leadSignal, worstFirst } from '../incident/status.ts';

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
    if (holders.filter((held) => !isMoreSevere(severity, held)).length >= limit) return true;
    holders.push(severity);
    return false;
  });
}
