import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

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

/** The package's own root is an operations repository, and the starter for everyone else's. */
export const PACKAGE_ROOT = fileURLToPath(new URL('../..', import.meta.url));
