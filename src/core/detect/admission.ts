import { branchOf, incidentPathOfBranch } from '../api/v1/paths.ts';
import { isMoreSevere } from '../base/severity.ts';
import type { Time } from '../base/time.ts';
import { phaseOf, type Incident } from '../incident/fold.ts';
import { isHeldBack } from '../incident/mute.ts';
import { leadSignal, worstFirst } from '../incident/status.ts';

/**
 * The incidents whose proposal must wait for a place among the open pull requests, worst first.
 * None waits for the place of a lesser incident, which only a person could free.
 */
export function waitingForRoom(
  incidents: Incident[],
  openBranches: string[],
  limit: number,
  now: Time,
): Incident[] {
  const isOpen = ({ path }: Incident): boolean =>
    openBranches.some((branch) => incidentPathOfBranch(branch) === path);
  // A proposal that a mute holds back would keep a place that it cannot use.
  const needsPlace = (incident: Incident): boolean =>
    incident.attempts
      .filter((one) => phaseOf(one) === 'proposed' && !openBranches.includes(branchOf(one)))
      .some((one) => !isHeldBack(incident, one, now));
  const holders = incidents.filter(isOpen).map((incident) => leadSignal(incident).severity);
  return worstFirst(incidents.filter(needsPlace)).filter((incident) => {
    const { severity } = leadSignal(incident);
    if (holders.filter((held) => !isMoreSevere(severity, held)).length >= limit) return true;
    holders.push(severity);
    return false;
  });
}
