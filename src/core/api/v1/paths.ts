import { toInstant, type Time } from '../../base/time.ts';

export const OPEN = 'incidents/open';
export const CLAIMS = 'incidents/claims';
export const BACKGROUND = 'incidents/background';
export const MUTES = 'incidents/mutes';
export const SETBACKS = 'incidents/setbacks';

const INCIDENT = String.raw`incidents/\d{4}/\d\d/\d\d/[a-z0-9][a-z0-9.-]*`;
export const INCIDENT_PATH = new RegExp(`^${INCIDENT}$`);
export const ATTEMPT_PATH = new RegExp(String.raw`^${INCIDENT}/[1-9]\d{0,2}$`);
const INSIDE_INCIDENT = new RegExp(`^(${INCIDENT})/`);
const PROPOSAL = new RegExp(String.raw`^(${INCIDENT})/([1-9]\d{0,2})/proposal\.yaml$`);

export type AttemptRecord = 'diagnosis' | 'proposal' | 'execution' | 'outcome' | 'undo';

export function dayFolder(time: Time): string {
  return `incidents/${toInstant(time).slice(0, 10).replaceAll('-', '/')}`;
}

export function recordPath(attempt: { path: string }, record: AttemptRecord): string {
  return `${attempt.path}/${record}.yaml`;
}

export function eventPath(incidentPath: string, number: number, label: string): string {
  return `${incidentPath}/events/${String(number).padStart(3, '0')}-${label}.yaml`;
}

/** Makes any text fit for a file or branch name. */
export function slug(text: string): string {
  const plain = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 48);
  return plain.replace(/^-|-$/g, '') || 'unnamed';
}

export function incidentIdOf(incidentPath: string): string {
  return incidentPath.slice(incidentPath.lastIndexOf('/') + 1);
}

/** The folder of the incident that a file belongs to. */
export function incidentPathOf(path: string): string | undefined {
  return INSIDE_INCIDENT.exec(path)?.[1];
}

export function parseProposalPath(
  path: string,
): { incidentPath: string; attempt: number } | undefined {
  const [, incidentPath, attempt] = PROPOSAL.exec(path) ?? [];
  return incidentPath === undefined ? undefined : { incidentPath, attempt: Number(attempt) };
}

/** Case is ignored, because on some file systems `Incidents/` is the same folder. */
export function isRecordPath(path: string): boolean {
  return /^incidents(\/|$)/i.test(path) && path !== 'incidents/README.md';
}

const BRANCH_PREFIX = 'pullcord/';

export function branchOf(attempt: { path: string }): string {
  return attempt.path.replace('incidents/', BRANCH_PREFIX);
}

/** Only a hint at where to look. What runs is read from the tree, never from a branch name. */
export function incidentPathOfBranch(branch: string): string | undefined {
  return branch.startsWith(BRANCH_PREFIX)
    ? incidentPathOf(branch.replace(BRANCH_PREFIX, 'incidents/'))
    : undefined;
}
