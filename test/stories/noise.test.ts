import { describe, expect, it } from 'vitest';
import { DAY, toInstant } from '../../src/core/base/time.ts';
import { beganAt } from '../../src/core/incident/status.ts';
import { untidyWorld } from '../support/untidy.ts';
import { START } from '../support/world.ts';

const noise = (severity = 'warning') => ({
  ...{ alertname: 'CertificateExpiring', severity, namespace: 'shop', deployment: 'payments' },
});

async function rollsBack(world) {
  expect(await world.nextFix('4m')).toMatchObject({ action: 'roll-back', checks: 'success' });
  expect(await world.apply()).toBe('fixed');
}

describe('an alert that has nothing to do with a bad release', () => {
  it.each(['errors', 'bad-image'])(
    'keeps no rollback back if it began minutes before (%s)',
    async (defect) => {
      const world = await untidyWorld('payments');
      await world.alert(noise());
      await world.pass('2m');
      world.ship(2, defect);
      await rollsBack(world);
      const { execution } = (await world.attempts()).at(-1);
      expect(execution.proposal.prediction.clears).not.toContain('CertificateExpiring');
    },
  );

  it('takes nothing from the rollback if it began just after', async () => {
    const world = await untidyWorld('payments');
    world.ship(2, 'errors');
    await world.pass('15s');
    await world.alert(noise());
    await rollsBack(world);
  });

  it('neither dates its incident nor holds it open, though it is critical and days old', async () => {
    const world = await untidyWorld('payments', { settings: { detection: { settle: '30s' } } });
    await world.alert(noise('critical'), { startsAt: toInstant(START - 3 * DAY) });
    await world.pass('1m');
    world.ship(2, 'bad-image');
    await rollsBack(world);
    await world.until(async () => (await world.incident('payments')).resolution, '15m');
    expect(beganAt(await world.incident('payments'))).toBeGreaterThan(START);
  });
});
