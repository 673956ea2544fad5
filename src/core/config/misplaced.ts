import { isObject } from '../base/json.ts';
import { isEntity } from './backstage.ts';
import { CatalogDocument } from './catalog.ts';
import type { Problem } from './config.ts';
import { isConfigPath, KILL_SWITCH_FILE, roleOf, SETTINGS_FILE, type FileRole } from './files.ts';
import { KillSwitch, Policy } from './policy.ts';
import { Settings } from './settings.ts';
import { parseFile } from './yaml.ts';

const ROLES = [
  { role: 'settings', noun: 'settings', schema: Settings },
  { role: 'catalog', noun: 'a catalog', schema: CatalogDocument },
  { role: 'policy', noun: 'a policy', schema: Policy },
  { role: 'kill-switch', noun: 'the kill switch', schema: KillSwitch },
] as const;

/** A key at the margin, or a table of TOML, in text that is not sound YAML. */
const KEY = /^\[{0,2}["']?(\w+)["']?(?:\s*[:=]|[\].])/gm;

function roleOfKeys(keys: string[]): FileRole | undefined {
  return ROLES.find(
    ({ schema }) => 2 * keys.filter((key) => Object.hasOwn(schema.shape, key)).length > keys.length,
  )?.role;
}

/** Other tools keep their files in folders of these names too, so only the content can tell. */
function roleOfText(file: string, text: string): FileRole | undefined {
  const documents = parseFile(file, text).sources.flatMap(({ value }) => value);
  if (documents.some(isEntity)) return 'catalog';
  const mappings = documents.filter(isObject).map((document) => Object.keys(document));
  if (mappings.length > 0) return mappings.map(roleOfKeys).find(Boolean);
  if (/^\s*"?apiVersion"?\s*[:=]\s*["']?backstage\.io\//m.test(text)) return 'catalog';
  return roleOfKeys([...text.matchAll(KEY)].map(([, key = '']) => key));
}

function homeOf(file: string, role: FileRole): string {
  if (role === 'settings') return SETTINGS_FILE;
  if (role === 'kill-switch') return KILL_SWITCH_FILE;
  const stem = /([^/.]+)[^/]*$/.exec(file)?.[1] ?? role;
  return role === 'catalog' ? `catalogs/${stem}.yaml` : `policies/${stem.toLowerCase()}.yaml`;
}

/**
 * Config under a name that is not read. It is refused and not read where it lies, since CODEOWNERS
 * guards the exact names only.
 */
export function misplacedConfig(
  file: string,
  text: string,
): { role: FileRole; home: string; problem: Problem } | undefined {
  const role = isConfigPath(file) && !roleOf(file) ? roleOfText(file, text) : undefined;
  const noun = ROLES.find((each) => each.role === role)?.noun;
  if (!role || !noun) return undefined;
  const home = homeOf(file, role);
  const message = `this file holds ${noun}, and is not read under this name`;
  const fix = `Move what it says to ${home}. To set it aside, add .bak to its name.`;
  return { role, home, problem: { file, line: 1, message, fix } };
}

export function linkProblem(file: string): Problem {
  const message = 'this is a symbolic link or a submodule, and git keeps only where it points';
  return { file, line: 1, message, fix: 'Replace it with a copy of what it points to.' };
}
