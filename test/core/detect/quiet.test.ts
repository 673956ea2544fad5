import { describe, expect, it } from 'vitest';
import { parseMatchers } from '../../../src/core/base/matchers.ts';
import { HOUR, MINUTE, toInstant } from '../../../src/core/base/time.ts';
import { alertSignal } from '../../../src/core/detect/alerts.ts';
import { NO_ALERTMANAGER, quietEvent } from '../../../src/core/detect/quiet.ts';
import { Silence } from '../../../src/core/detect/silences.ts';
import { unmutedAt } from '../../../src/core/incident/mute.ts';
import { latestSignals } from '../../../src/core/incident/signals.ts';

const T = Date.parse('2026-03-10T03:00:00Z');
const service = { name: 'ads', workload: { kind: 'Deployment', namespace: 'shop', name: 'ads' } };
const own = (name, fields) => ({
  ...{ source: 'changes', fingerprint: name, name, severity: 'warning', service },
  ...{ labels: { namespace: 'shop' }, startedAt: T, ...fields },
});
const alert = (labels, fields) => ({
  ...alertSignal('alertmanager', { labels: { namespace: 'shop', ...labels }, startedAt: T }),
  ...fields,
});
const errors = alert({ alertname: 'Errors', service: 'ads' }, { silenced: true });

function incidentOf(signals, events = []) {
  const opening = { at: T, service, signals };
  return { opening, events, attempts: [], signals: latestSignals(opening, events) };
}

function covers(matchers, alerts = [], now = T + 5 * MINUTE) {
  const labelling = { common: { cluster: 'eu' }, meanings: { component: 'service' } };
  const silences = matchers.map((silence) => {
    const quiet = { silence, from: T - HOUR, until: T + HOUR };
    return new Silence(quiet, parseMatchers(silence), alerts, labelling);
  });
  const held = new Map(alerts.map((each) => [each.fingerprint, each]));
  return { mutes: [], silencing: { silences, alerts: held }, now };
}
const isQuiet = (signal, ...given) =>
  quietEvent(incidentOf([signal]), covers(...given))?.held ?? false;

describe("a silence, for a signal of Pullcord's own", () => {
  it.each([
    ['service="ads"', true],
    ['component="ads", cluster="eu"', true],
    ['deployment=~"ad"', false],
    ['deployment=~"ads|cart"', true],
    ['namespace="shop", deployment!="ads"', false],
    ['namespace="shop", team!="db"', true],
    ['namespace="shop", pod!~"ads-.+"', false],
    ['namespace="shop", cluster="us"', false],
    ['pod="ads-0"', false],
    ['team="db"', false],
    ['service="ads", severity="info"', false],
    ['alertname="KubePodCrashLooping"', true],
    ['alertname!="CrashLooping", service="ads"', false],
  ])('on %s holds: %s', (matchers, holds) => {
    expect(isQuiet(own('CrashLooping'), [matchers])).toBe(holds);
  });

  it('takes in the same trouble as its alert, and no other', () => {
    const beside = (fields, silenced = errors) =>
      isQuiet(own('PodsFailing', fields), ['alertname="Errors"'], [silenced], T + 30 * MINUTE);
    const after = (changedAt) => ({
      startedAt: T + 3 * MINUTE,
      facts: { changedAt: toInstant(changedAt) },
    });
    expect(beside(after(T - MINUTE))).toBe(true);
    expect(beside(after(T + 2 * MINUTE))).toBe(false);
    expect(beside({ startedAt: T + 20 * MINUTE })).toBe(false);
    expect(beside({ source: 'webhook/grafana' })).toBe(false);
    expect(beside({}, { ...errors, severity: 'info' })).toBe(false);
    expect(beside({}, alert({ alertname: 'Errors', service: 'cart' }))).toBe(false);
  });

  it('waits a little for an alert that it names with the service, and not for any other', () => {
    const [signal, named] = [own('PodsFailing'), ['alertname="Errors", service="ads"']];
    expect(isQuiet(signal, ['alertname="Errors", namespace="shop"'], [], T)).toBe(false);
    const waiting = incidentOf([signal], [quietEvent(incidentOf([signal]), covers(named, [], T))]);
    expect(quietEvent(waiting, covers(named, [], T + MINUTE))).toBeUndefined();
    expect(quietEvent(waiting, covers(named))).toMatchObject({ heard: ['PodsFailing'] });

    const joined = incidentOf(
      [signal],
      [...waiting.events, quietEvent(waiting, covers(named, [errors]))],
    );
    expect(joined.signals[0].silenced).toBe(true);
    // The alert has ended, and the silence has not.
    expect(quietEvent(joined, covers(named))).toBeUndefined();
    expect(quietEvent(joined, covers([]))).toMatchObject({ held: false });
  });
});

describe('an alert that a released version recorded as silenced', () => {
  const incident = incidentOf([errors]);

  it('is heard once Alertmanager says so, or is no longer asked', () => {
    const heard = { heard: [errors.fingerprint], held: false };
    expect(quietEvent(incident, covers([], [{ ...errors, silenced: undefined }]))).toMatchObject(
      heard,
    );
    expect(quietEvent(incident, { ...covers([]), silencing: NO_ALERTMANAGER })).toMatchObject(
      heard,
    );
  });

  it('stays quiet while Alertmanager is down, or has forgotten it', () => {
    for (const given of [covers([]), { ...covers([]), silencing: undefined }])
      expect(quietEvent(incident, given)).toMatchObject({ heard: [], held: true });
  });
});

it('puts a notice off past every mute that follows on from the last', () => {
  const mute = (at, until) => ({ kind: 'command', at, command: { name: 'mute', until } });
  const quiet = (at, held) => ({ kind: 'quiet', at, held });
  const at = (time, ...events) => unmutedAt({ events }, {}, time);
  expect(at(5, mute(1, 10), quiet(8, true), quiet(20, false))).toBe(20);
  expect(at(5, mute(1, 10), mute(7, 7))).toBe(7);
  expect(at(5, quiet(1, true))).toBe(Infinity);
  expect(at(0, mute(1, 10))).toBe(0);
});
