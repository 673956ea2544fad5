import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { subjectKey } from '../../../src/core/detect/intake.ts';
import { Router } from '../../../src/core/detect/routing.ts';
import { backgroundOf, onsetOf, ownSignals } from '../../../src/core/incident/problem.ts';
import { latestSignals } from '../../../src/core/incident/signals.ts';
import {
  beganAt,
  countsAsIncident,
  endsAt,
  lapsesAt,
  leadSignal,
  leftFiring,
} from '../../../src/core/incident/status.ts';

const NOW = 100 * DAY;
const SETTLE = 5 * MINUTE;
const config = { settings: { detection: { settle: SETTLE } } };
const service = { name: 'cart', workload: { kind: 'Deployment', namespace: 'shop', name: 'cart' } };

function signal(name, severity, ago, labels = {}) {
  const fingerprint = [name, ...Object.values(labels)].join(' ');
  return { source: 'test', fingerprint, name, severity, labels, service, startedAt: NOW - ago };
}
const ended = (one, ago = 0) => ({ ...one, endedAt: NOW - ago });

/** Each signal is recorded as it starts or ends, or when Pullcord was installed if that is later. */
function incidentOf(signals, { installedAt = 0, ...fields } = {}) {
  const [first, ...events] = signals.map((one) => ({
    kind: 'signals',
    at: Math.max(installedAt, one.endedAt ?? one.startedAt),
    signals: [one],
  }));
  const opening = { ...first, service, key: subjectKey('production', { service }) };
  return { opening, events, signals: latestSignals(opening, events), attempts: [], ...fields };
}
const names = (signals) => signals.map(({ fingerprint }) => fingerprint).join(', ');

describe('the signals of a problem', () => {
  const errors = signal('Errors', 'warning', 0);
  it.each([
    ['an info beside anything serious', [signal('Note', 'info', MINUTE)], 'Errors'],
    ['a warning from hours before', [signal('Slow', 'warning', 2 * HOUR)], 'Errors'],
    ['a critical alert from weeks before', [signal('Down', 'critical', 8 * DAY)], 'Errors'],
    ['a critical alert from days before', [signal('Down', 'critical', 2 * DAY)], 'Errors'],
    ['a warning from the same hour', [signal('Slow', 'warning', HOUR)], 'Slow, Errors'],
    ['a worse alert from hours before', [signal('Down', 'critical', 5 * HOUR)], 'Down, Errors'],
    [
      'alerts that followed each other',
      [signal('Slow', 'warning', 100 * MINUTE), signal('Full', 'warning', 50 * MINUTE)],
      'Slow, Full, Errors',
    ],
    [
      'a flap of one that was there all along',
      [signal('Slow', 'warning', 3 * HOUR), ended(signal('Errors', 'warning', 3 * HOUR), MINUTE)],
      'Slow, Errors',
    ],
  ])('with %s', (_, earlier, expected) => {
    expect(names(ownSignals(incidentOf([...earlier, errors])))).toBe(expected);
  });

  it('take a new pod for the symptom that it shares, and another route for a new one', () => {
    const slow = (ago, labels) => signal('Slow', 'warning', ago, { route: '/a', ...labels });
    const first = slow(3 * HOUR, { pod: 'a', instance: '10.0.0.1' });
    expect(onsetOf([first, slow(0, { pod: 'b', instance: '10.0.0.2' })])).toBe(first.startedAt);
    expect(onsetOf([first, slow(0, { pod: 'b', route: '/b' })])).toBe(NOW);
  });
});

it('takes the harm of a further change for a new symptom, though it has the same fingerprint', () => {
  const harm = (ago) => ({ ...signal('PodsFailing', 'warning', ago), facts: { changedAt: ago } });
  expect(beganAt(incidentOf([harm(3 * HOUR), harm(0)]))).toBe(NOW);
});

describe('an incident', () => {
  const [note, errors] = [signal('Note', 'info', 45 * DAY), signal('Errors', 'critical', HOUR)];

  it('is dated, named and ended by its own signals', () => {
    const incident = incidentOf([note, errors, ended(errors)]);
    expect(beganAt(incident)).toBe(errors.startedAt);
    expect(leadSignal(incident).name).toBe('Errors');
    expect(endsAt(incident, config)).toBe(NOW + SETTLE);
    expect(names(backgroundOf(incident, NOW))).toBe('Note');
  });

  it.each([
    ['info', HOUR],
    ['warning', DAY],
    ['critical', 7 * DAY],
  ])('lapses once a lone %s has fired for long, and still counts', (severity, long) => {
    const incident = incidentOf([signal('Slow', severity, 0)]);
    expect([endsAt(incident, config), lapsesAt(incident, config)]).toEqual([undefined, NOW + long]);
    expect([-1, 0].map((early) => backgroundOf(incident, NOW + long + early).length)).toEqual([
      0, 1,
    ]);
    expect(countsAsIncident(incident)).toBe(true);
  });

  it('that opened with only background is dated by that, and counts only for a proposal', () => {
    const incident = incidentOf([note], { installedAt: NOW });
    expect([beganAt(incident), onsetOf(incident.signals)]).toEqual([NOW, note.startedAt]);
    expect(countsAsIncident(incident)).toBe(false);
    expect(countsAsIncident({ ...incident, attempts: [{ diagnosis: { choice: {} } }] })).toBe(true);
  });

  it('ages what began under planned work from when it was heard', () => {
    const incident = incidentOf([
      signal('Slow', 'warning', 3 * DAY),
      signal('Full', 'warning', DAY),
    ]);
    for (const each of incident.signals) each.heardAt = NOW;
    expect(onsetOf(incident.signals)).toBe(NOW - 3 * DAY);
    expect([beganAt(incident), lapsesAt(incident, config)]).toEqual([NOW - 3 * DAY, NOW + DAY]);
  });

  it('that a person closes keeps only its background, until they resolve that too', () => {
    const incident = incidentOf([note, errors], { resolution: { at: NOW } });
    const resolve = (at) =>
      incident.events.push({ kind: 'command', at, command: { name: 'resolve' } });
    resolve(NOW);
    expect(names(leftFiring(incident))).toBe('Note');
    resolve(NOW + HOUR);
    expect(leftFiring(incident)).toEqual([]);
  });
});

describe('a signal beside an earlier incident', () => {
  function route(incident, ...signals) {
    const router = new Router('production', [incident], () => false, 5 * MINUTE);
    for (const one of signals) router.add({ signal: one, service, receivedAt: NOW });
    return router.changed.map(({ stored, added }) => {
      const words = added.map(({ signal: one }) => one.fingerprint + (one.endedAt ? ' ended' : ''));
      return `${stored ? 'old' : 'new'}: ${words.join(', ')}`;
    });
  }
  const slow = (ago, pod) => signal('Slow', 'warning', ago, { pod });
  const errors = signal('Errors', 'warning', 0);
  const closed = { resolution: { at: NOW - DAY } };

  it.each([
    ['joins one from the same hour', [slow(HOUR, 'a')], {}, [errors], ['old: Errors']],
    ['opens its own after that', [slow(2 * HOUR, 'a')], {}, [errors], ['new: Errors']],
    ['joins a worse one', [signal('Down', 'critical', 23 * HOUR)], {}, [errors], ['old: Errors']],
    ['leaves that after a day', [signal('Down', 'critical', DAY)], {}, [errors], ['new: Errors']],
    ['joins one that is settling', [ended(slow(DAY, 'a'), MINUTE)], {}, [errors], ['old: Errors']],
    [
      'stays with its symptom on a new pod',
      [slow(2 * HOUR, 'a')],
      {},
      [errors, slow(0, 'b')],
      ['old: Slow b', 'new: Errors'],
    ],
    [
      'does so after that has closed',
      [slow(3 * DAY, 'a')],
      closed,
      [slow(0, 'b'), errors],
      ['old: Slow b', 'new: Errors'],
    ],
    [
      'is news at a higher severity',
      [slow(3 * DAY, 'a')],
      closed,
      [signal('Slow', 'critical', 0, { pod: 'b' })],
      ['new: Slow b'],
    ],
    [
      'is news when it starts anew, and ends the episode before',
      [slow(3 * DAY, 'a')],
      closed,
      [slow(0, 'a')],
      ['old: Slow a ended', 'new: Slow a'],
    ],
  ])('%s', (_, had, fields, signals, expected) => {
    expect(route(incidentOf(had, fields), ...signals)).toEqual(expected);
  });
});
