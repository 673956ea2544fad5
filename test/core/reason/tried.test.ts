import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, toInstant } from '../../../src/core/base/time.ts';
import { observationOf } from '../../../src/core/evidence/observe.ts';
import { causeNamedBy } from '../../../src/core/incident/cause.ts';
import { isNews, nextDiagnosis, watchedAttempt } from '../../../src/core/reason/attempts.ts';
import { isTriedFor, remembered, unlessRuledOut } from '../../../src/core/reason/tried.ts';
import { refOf, starterWith } from '../../support/reasoning.ts';

const config = starterWith({});
const service = { name: 'api', workload: refOf('api') };
const minute = (n) => 1000 * HOUR + n * MINUTE;
const signal = {
  ...{ source: 'alertmanager', fingerprint: 'a', name: 'Errors', severity: 'critical' },
  ...{ service, labels: {}, confidence: 0.9, startedAt: minute(1), recordedAt: minute(1) },
};

/** Blames the first of these edits of a setting, which are `minute value` and perhaps `own`. */
function blaming(...edits) {
  const target = { kind: 'ConfigMap', namespace: 'shop', name: 'limits' };
  const parts = edits.map((edit) => edit.split(' '));
  const changes = parts.map(([when, to, own], index) => ({
    ...{ id: when, target, action: 'edited', at: toInstant(minute(Number(when))) },
    fields: [{ field: 'data.SIZE', from: parts[index - 1]?.[1] ?? 'good', to }],
    own: own && true,
  }));
  const result = { status: 'ok', data: { blind: [], changes: changes.toReversed() } };
  return {
    choice: { action: 'restore' },
    hypotheses: [{ failureClass: 'config-error', service, target, change: '0', evidence: [] }],
    observations: [observationOf('changes', service.workload, { at: minute(0), result })],
  };
}
const BAD = blaming('0 bad');
const UNRUN = ['rejected', 'stale', 'blocked', 'withdrawn'];

/** Each attempt is `[findings, result]`, and takes two minutes. */
function incidentOf(attempts, { id = 'api-1', steps = [{}] } = {}) {
  const proposal = { action: 'restore', service, steps, mode: 'live', environment: 'production' };
  return {
    ...{ id, path: id, events: [], signals: [signal] },
    opening: { at: minute(1), service, signals: [signal] },
    attempts: attempts.map(([found, result], index) => {
      const [at, ran] = [minute(2 + 2 * index), result && !UNRUN.includes(result)];
      return {
        number: index + 1,
        diagnosis: { ...found, at, eventsSeen: 0 },
        ...(ran && { merged: 'm', execution: { at, proposal } }),
        outcome: result && {
          at: at + MINUTE,
          result,
          written: Number(ran && result !== 'dry-run'),
        },
      };
    }),
  };
}

/** What becomes of the fix in these findings. */
function fateOf(found, incident, { others = [], isRetry = false } = {}) {
  if (remembered(incident, others).tried.some((past) => isTriedFor(past, causeNamedBy(found))))
    return 'tried';
  return unlessRuledOut(found, incident, { others, config, isRetry }).declined?.code ?? 'offered';
}

describe('a fix', () => {
  it.each([
    ['rejected', 'answered', 'offered'],
    ['reverted', 'answered', 'offered'],
    ['dry-run', 'answered', 'offered'],
    ['no-effect', 'tried', 'tried'],
    ['partly-fixed', 'tried', 'tried'],
    ['unmeasured', 'tried', 'tried'],
    ['failed', 'offered', 'offered'],
    ['unknown', 'offered', 'offered'],
    ['blocked', 'offered', 'offered'],
    ['stale', 'offered', 'offered'],
  ])('that was %s is %s, %s on a retry, and offered after a hotfix', (result, fate, onRetry) => {
    const incident = incidentOf([[BAD, result]]);
    expect(fateOf(BAD, incident)).toBe(fate);
    expect(fateOf(BAD, incident, { isRetry: true })).toBe(onRetry);
    expect(fateOf(blaming('0 bad', '9 worse'), incident)).toBe('offered');
  });

  it.each([
    ['fixed', 'offered'],
    ['overridden', 'offered'],
    ['no-effect', 'tried'],
    ['rejected', 'answered'],
  ])('that was %s is %s when someone puts the bad value back', (result, fate) => {
    expect(fateOf(blaming('0 bad', '3 good', '9 bad'), incidentOf([[BAD, result]]))).toBe(fate);
  });

  it('with a command is not offered again when nobody saw it end', () => {
    expect(fateOf(BAD, incidentOf([[BAD, 'unknown']], { steps: [{ argv: [] }] }))).toBe('tried');
  });

  it('that a person asked for again is not held back by their earlier no', () => {
    const attempts = ['rejected', 'stale'].map((result) => [BAD, result]);
    expect(fateOf(BAD, incidentOf(attempts))).toBe('offered');
  });

  it('that was closed is offered again once a later one is merged, even too late to run', () => {
    const attempts = [
      [BAD, 'rejected'],
      [blaming('0 bad', '3 worse'), 'stale'],
    ];
    const [unmerged, merged] = [incidentOf(attempts), incidentOf(attempts)];
    merged.attempts[1].merged = 'm';
    const back = blaming('0 bad', '3 worse', '5 bad');
    expect([fateOf(back, unmerged), fateOf(back, merged)]).toEqual(['answered', 'offered']);
  });

  it("waits for another incident's, and is offered once that has come to nothing", () => {
    const twin = (result) => ({ others: [incidentOf([[BAD, result]], { id: 'web-1' })] });
    const fates = [undefined, 'withdrawn', 'rejected'].map((result) =>
      fateOf(BAD, incidentOf([]), twin(result)),
    );
    expect(fates).toEqual(['duplicate', 'offered', 'answered']);
  });
});

describe('the limits', () => {
  const hotfix = (n) => blaming('0 bad', `1 try${n}`);
  const times = (length, attempt) => Array.from({ length }, (_, n) => attempt(n));

  it('count by cause', () => {
    expect(fateOf(BAD, incidentOf(times(12, () => [BAD, 'stale'])))).toBe('attempts-spent');
    expect(fateOf(BAD, incidentOf(times(3, () => [BAD, 'failed'])))).toBe('attempts-spent');
    const hotfixed = incidentOf(times(30, (n) => [hotfix(n), 'stale']));
    expect(fateOf(hotfix(30), hotfixed)).toBe('offered');
    expect(nextDiagnosis(hotfixed, config).spent).toBeUndefined();
  });

  it('end a loop of ever new causes, and say so once', () => {
    const attempts = times(60, (n) => [hotfix(n), 'stale']);
    expect(nextDiagnosis(incidentOf(attempts), config).spent).toMatch(/^60 attempts/);
    const stopped = { hypotheses: [], declined: { code: 'attempts-spent' } };
    const incident = incidentOf([...attempts, [stopped]]);
    expect(nextDiagnosis(incident, config) ?? watchedAttempt(incident, config)).toBeUndefined();
  });
});

describe('an incident that is still firing', () => {
  const owed = 'fixed partly-fixed no-effect made-worse unmeasured stale blocked withdrawn';
  const watched = 'rejected reverted dry-run overridden failed unknown';

  it.each(`${owed} ${watched}`.split(' '))('is diagnosed or watched after %s', (result) => {
    const incident = incidentOf([[BAD, result]]);
    const states = [nextDiagnosis(incident, config), watchedAttempt(incident, config)].map(Boolean);
    expect(states).toEqual(watched.includes(result) ? [false, true] : [true, false]);
  });

  it("is watched after a person's request was declined", () => {
    const declined = { hypotheses: [], request: {}, declined: { code: 'cannot-apply' } };
    expect(watchedAttempt(incidentOf([[declined]]), config)).toBeDefined();
  });

  it('does not tell people their own answer, unless a symptom comes later', () => {
    const incident = incidentOf([[BAD, 'rejected']]);
    const found = { ...BAD, choice: undefined, declined: { code: 'answered' } };
    const joinedAt = (startedAt) => {
      const later = { ...signal, fingerprint: 'b', name: 'Down', startedAt };
      const events = [{ kind: 'signals', at: startedAt, signals: [later] }];
      return { ...incident, events, signals: [signal, later] };
    };
    const told = [incident, joinedAt(minute(4)), joinedAt(minute(30))];
    expect(told.map((each) => isNews(found, each))).toEqual([false, false, true]);
  });
});
