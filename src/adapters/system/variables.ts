import { UserError } from '../../core/base/errors.ts';

export type Setting = (name: string) => string | undefined;

export function addressIn(setting: Setting, variable: string): string | undefined {
  const text = setting(variable);
  if (text === undefined) return undefined;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new UserError(
      `Set ${variable} to an http:// or https:// address with no password in it.`,
    );
  return text;
}

export function keyIn(setting: Setting, variable: string): string | undefined {
  const key = setting(variable);
  // The error for a header that cannot be sent would quote it.
  if (key !== undefined && !/^[!-~]+$/.test(key))
    throw new UserError(
      `${variable} has a space, a line break or another character that no key has.`,
    );
  return key;
}

export function setting(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}
