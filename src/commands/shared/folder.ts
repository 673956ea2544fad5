import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

const OWN_FOLDERS = ['catalogs', 'policies', 'incidents', 'runbooks'];

export function hasSettings(folder: string): boolean {
  return ['pullcord.yaml', 'pullcord.yml'].some((name) => existsSync(join(folder, name)));
}

/** The operations repository above, if `folder` is in one of Pullcord's own folders there. */
export function repositoryAround(folder: string): string | undefined {
  for (let inner = folder; inner !== dirname(inner); inner = dirname(inner)) {
    if (hasSettings(inner)) return undefined;
    if (OWN_FOLDERS.includes(basename(inner)) && hasSettings(dirname(inner))) return dirname(inner);
  }
  return undefined;
}
