import { expect, it, onTestFinished, vi } from 'vitest';
import { parseAddress } from '../../../src/adapters/github/address.ts';
import { personalToken } from '../../../src/adapters/github/credentials.ts';

it.each([
  ['git@github.com:acme/ops.git', 'for-github'],
  ['https://acme.ghe.com/acme/ops', 'for-github'],
  ['http://github.com/acme/ops', 'for-enterprise'],
  ['https://git.acme.example/acme/ops', 'for-enterprise'],
])('sends %s the token %s', (remote, token) => {
  vi.stubEnv('GH_TOKEN', 'for-github');
  vi.stubEnv('GH_ENTERPRISE_TOKEN', 'for-enterprise');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(personalToken(parseAddress(remote))).toBe(token);
});
