import { setting } from '../system/variables.ts';
import type { Address } from './address.ts';

/** As `gh` names them, so that a token for github.com is never sent to whatever other host `origin` names. */
export function tokenVariable({ site }: Address): string {
  return /^https:\/\/(github\.com|[\w-]+\.ghe\.com)$/.test(site)
    ? 'GH_TOKEN'
    : 'GH_ENTERPRISE_TOKEN';
}

export function personalToken(address: Address): string | undefined {
  const name = tokenVariable(address);
  return setting(name) ?? setting(name.replace('GH_', 'GITHUB_'));
}
