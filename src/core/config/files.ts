export const SETTINGS_FILE = 'pullcord.yaml';
export const KILL_SWITCH_FILE = 'policies/kill-switch.yaml';
/** Limit: A larger config file is a mistake. Its aliases count as if written out. */
export const MAX_FILE_BYTES = 1024 * 1024;

export type FileRole = 'settings' | 'catalog' | 'policy' | 'kill-switch';

/** What Pullcord reads a file as, if it reads it. */
export function roleOf(path: string): FileRole | undefined {
  if (path.startsWith('catalogs/') && /\.ya?ml$/i.test(path)) return 'catalog';
  if (!/\.ya?ml$/.test(path)) return undefined;
  if (canonical(path) === SETTINGS_FILE) return 'settings';
  if (canonical(path) === KILL_SWITCH_FILE) return 'kill-switch';
  return /^policies\/[^/]+$/.test(path) ? 'policy' : undefined;
}

const FOLDER = /^(?:catalog(?:ue)?s?|polic(?:y|ies))(?:\/|$)/i;
const AT_ROOT = /^\.?(?:pullcord|kill[-_]?switch|catalog(?:ue)?s?|polic(?:y|ies))\.[^/]+$/i;
/** With the slips of a keyboard, and the `.txt` that Notepad adds. */
const DATA = /\.(?:y[aml]{1,3}|json[c5]?|toml)(?:\.txt)?[\s.]*$/i;
/** `notes.md`, `cart.yaml.bak`, `cart.yaml~`, `.gitkeep` and `README`. */
const OTHER = /\.[A-Za-z][A-Za-z\d-]+$|[~#]$|\/[A-Z_-]+$/;

/**
 * Whether a file or a folder is part of the rules: it is read, or it is named so nearly like one
 * that is read that config in it is refused. The loader and governance both go by this alone.
 */
export function isConfigPath(path: string): boolean {
  return FOLDER.test(path)
    ? DATA.test(path) || !OTHER.test(path)
    : AT_ROOT.test(path) && DATA.test(path);
}

/** Whether rules would be read at or below this path. */
export function isReadFrom(path: string): boolean {
  return (roleOf(path) ?? roleOf(`${path}/any.yaml`)) !== undefined;
}

/** `x.yml` and `x.yaml` are two spellings of one file. */
export function canonical(path: string): string {
  return path.replace(/\.yml$/, '.yaml');
}

export function policyName(path: string): string {
  return canonical(path).slice('policies/'.length, -'.yaml'.length);
}

/** By code unit, so that the order is the same in every locale. */
export function byPath(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}
