import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { InvalidArgumentError } from 'commander';

export const DEFAULT_PORT = 9480;

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  return Number(text);
}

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
