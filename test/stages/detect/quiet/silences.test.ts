import { describe, expect, it, vi } from 'vitest';
import { DAY, MINUTE, SECOND } from '../../../../src/core/base/time.ts';
import { NO_ALERTMANAGER } from '../../../../src/core/detect/quiet.ts';
import { silenceReader } from '../../../../src/stages/detect/quiet/silences.ts';
import { loadConfig } from '../../../../src/core/config/load.ts';
import { shopFiles } from '../../../support/world.ts';

const { config } = loadConfig(new Map(Object.entries(shopFiles())));
const rules = { config, settings: { alertmanager: 'http://am.invalid' } };
const matchers = [{ label: 'deployment', operator: '=', value: 'cart' }];

/** It has answered once, with a silence of a week, and from then on hangs until each request times out. */
async function hanging() {
  const time = { now: 0 };
  const read = vi.fn(async () => {
    await Promise.resolve();
    time.now += 15 * SECOND;
    throw new Error('no answer within 15s');
  });
  const silence = { matchers, by: 'dana', comment: '', from: 0, until: 7 * DAY };
  read.mockResolvedValueOnce({ alerts: [], silences: [silence] });
  const context = {
    environment: 'production',
    store: { redact: async (text) => text },
    clock: { now: () => time.now },
    log: { warn: () => undefined },
  };
  const reader = silenceReader(context, { alertmanagerAt: () => ({ read }) });
  const ask = () => reader(rules, 0);
  await ask();
  return { time, read, ask };
}

describe('an Alertmanager that hangs', () => {
  it('is waited for once a minute, however many ask, and its silences stand for a while', async () => {
    const { time, read, ask } = await hanging();
    await Promise.all([ask(), ask()]);
    time.now += 59 * SECOND;
    expect((await ask()).silences).toHaveLength(1);
    expect(read).toHaveBeenCalledTimes(2);
    for (; time.now < 10 * MINUTE; time.now += MINUTE) await ask();
    expect(await ask()).toBe(NO_ALERTMANAGER);
  });

  it('does not bring back a silence that was last heard of days ago', async () => {
    const { time, ask } = await hanging();
    time.now += 3 * DAY;
    expect(await ask()).toBeUndefined();
  });
});
