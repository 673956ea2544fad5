import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PACKAGE_ROOT } from './init.ts';

/** What package.json says of this copy of Pullcord. */
export interface Release {
  version: string;
  description: string;
  /** Where it was released from. The release workflow writes this, so a checkout has none. */
  repository?: { url: string };
}

export async function readRelease(): Promise<Release> {
  return JSON.parse(await readFile(join(PACKAGE_ROOT, 'package.json'), 'utf8')) as Release;
}

/**
 * This release's own Action, for an operations repository at `origin`. A workflow names an Action
 * without its host, and on another host the same name can be anyone's.
 */
export function releasedAction(
  { repository, version }: Release,
  origin: string | undefined,
): string | undefined {
  const name = /^(?:git\+)?https:\/\/github\.com\/(.+?)(?:\.git)?$/.exec(
    repository?.url ?? '',
  )?.[1];
  const onGitHub =
    origin === undefined || /^(?:\w+:\/\/)?(?:[^@/]+@)?github\.com[:/]/i.test(origin);
  return name !== undefined && onGitHub ? `${name}@v${version}` : undefined;
}
