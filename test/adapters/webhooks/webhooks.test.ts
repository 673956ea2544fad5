import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parseMapped } from '../../../src/adapters/webhooks/mapped.ts';
import { Signal } from '../../../src/core/api/v1/incident.ts';
import { UserError } from '../../../src/core/base/errors.ts';
import { matcherOf, parseMatchers } from '../../../src/core/base/matchers.ts';
import { Mapping } from '../../../src/core/config/alert-sources.ts';
import { parseNotification } from '../../../src/core/detect/notification.ts';
import { settle } from '../../../src/entry/demo/world.ts';
import { FILES, problemsWith } from '../../support/config-files.ts';
import { localWorld, START } from '../../support/world.ts';

const UPTIME = {
  name: 'check.name',
  severity: 'level',
  resolved: { when: 'state', is: ['up'] },
  labels: { service: 'tags.0.app\\.name', namespace: { value: 'shop' } },
};
const mapped = (body, changes = {}, now = START) =>
  parseMapped('uptime', Mapping.parse({ ...UPTIME, ...changes }), body, now);
const DOWN = {
  check: { name: 'Ping' },
  level: 'P1',
  state: 'down',
  tags: [{ 'app.name': 'cart' }],
};

/** Whatever is accepted must fit a record, or it would block the spool for good. */
function holdsOrRefuses(parse, bodies) {
  let accepted = 0;
  fc.assert(
    fc.property(fc.oneof(bodies, fc.jsonValue()), (body) => {
      try {
        for (const { signal } of parse(body)) {
          expect(Signal.parse(Signal.encode(signal))).toEqual(signal);
          expect(signal.endedAt ?? Infinity).toBeGreaterThanOrEqual(signal.startedAt);
          accepted++;
        }
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
      }
    }),
  );
  expect(accepted).toBeGreaterThan(10);
}
const instant = fc
  .date({ min: new Date('0001-01-01'), max: new Date('+010500-01-01'), noInvalidDate: true })
  .map((date) => date.toISOString());

describe('Alertmanager and Grafana', () => {
  const alert = fc.record({
    status: fc.constantFrom('firing', 'resolved'),
    labels: fc.dictionary(fc.stringMatching(/^[a-z]{1,5}$/), fc.string()),
    startsAt: instant,
    endsAt: instant,
    values: fc.option(
      fc.dictionary(fc.constantFrom('A', 'B'), fc.oneof(fc.integer(), fc.jsonValue())),
    ),
  });
  it.each(['alertmanager', 'grafana'])(
    'give signals that a record can hold, or a reason',
    (sender) => {
      holdsOrRefuses(
        (body) => parseNotification(sender, body, START),
        fc.record({ alerts: fc.array(alert, { maxLength: 3 }) }),
      );
    },
  );

  it("keeps Grafana's values, and knows its body at Alertmanager's address", () => {
    const alerts = [
      { status: 'firing', labels: {}, startsAt: '2026-03-10T02:00:00Z', values: { B: 44.2 } },
    ];
    const reports = parseNotification('alertmanager', { version: '1', orgId: 1, alerts }, START);
    expect(reports).toMatchObject([{ signal: { source: 'webhook/grafana', facts: { B: 44.2 } } }]);
  });
});

describe('a field mapping', () => {
  it('gives signals that a record can hold, or a reason', () => {
    const time = fc.oneof(instant, fc.integer(), fc.double(), fc.string());
    const bodies = fc
      .record({ from: time, to: time, state: fc.constantFrom('up', 'down') })
      .map((rest) => ({ ...DOWN, ...rest }));
    holdsOrRefuses((body) => mapped(body, { startedAt: 'from', endedAt: 'to' }), bodies);
  });

  it.each([
    START,
    START / 1000,
    `${START / 1000}`,
    2026031003,
    '202603100300',
    20260310030000,
    `${START}000000`,
    '2026-03-10 03:00:00',
    '2026-03-10T04:00:00+0100',
  ])('reads the time %j', (at) => {
    const [{ signal }] = mapped(
      { list: [{ ...DOWN, at }] },
      { alerts: 'list', startedAt: 'at' },
      START + 5,
    );
    expect(signal).toMatchObject({ name: 'Ping', severity: 'critical', startedAt: START });
  });

  it.each(['$.check.name', 'tags[0].app', '{{ check }}', '“check”'])(
    'refuses the path %s',
    (name) => {
      expect(() => Mapping.parse({ name })).toThrow('keys joined by dots');
    },
  );

  it('says what does not fit, and quotes none of it', () => {
    expect(() => mapped([DOWN, {}])).toThrow('in alert 2, check.name is missing');
    expect(() => mapped({ ...DOWN, at: 'hunter2' }, { startedAt: 'at' })).toThrow(
      /, at is neither an ISO 8601 time nor a Unix time.$/,
    );
  });

  it('with no times, adds nothing for a repeat or a heartbeat, and heeds the matchers', async () => {
    const world = await localWorld({
      settings: { sources: { alerts: { match: ['alertname!~"Test.*"'] } } },
    });
    async function adds(body) {
      const before = (await world.log()).length;
      world.clock.advanceTo(world.clock.now() + 1000);
      await world.spool.append(mapped(body, {}, world.clock.now()));
      world.app.alertsArrived();
      await settle(world);
      return (await world.log()).length - before;
    }
    const [up, test] = [
      { ...DOWN, state: 'UP', level: 'info' },
      { ...DOWN, check: { name: 'Testing' } },
    ];
    const added = [];
    for (const body of [up, test, DOWN, DOWN, up, up, DOWN]) added.push(await adds(body));
    expect(added).toEqual([0, 0, 1, 0, 1, 0, 1]);
    expect((await world.incident('cart')).signals).toHaveLength(1);
  });
});

describe('matchers', () => {
  it.each([
    ['severity=critical', true],
    ['{ severity =~ "crit|warn" }', false],
    ['severity=~"(?i)CRIT.*", team=""', true],
    ['{team!="", severity="critical",}', false],
    ['code=~"\\d+", constructor!~".+"', true],
  ])('%s holds: %s', (text, holds) => {
    expect(matcherOf(parseMatchers(text))({ severity: 'critical', code: '503' })).toBe(holds);
  });

  it.each([
    [['severity=“critical”'], 'straight double quotes'],
    [['severity=~‘critical|warning’'], 'straight double quotes'],
    [['“severity”=critical'], 'straight double quotes'],
    [['severity=`critical`'], 'straight double quotes'],
    [['severity="«critical»"'], 'straight double quotes'],
    [['severity=critical\u200b'], 'invisible'],
    [['severity="critical|warning"'], 'Write =~'],
    [['namespace=prod-*'], 'Write =~'],
    [['severity=~/critical|warning/'], 'no slashes'],
    [['severity=critical and team=shop'], 'commas'],
    [['severity="critical, warning"'], 'either of two'],
    [['severity=~"critical | warning"'], 'either of two'],
    [['severity=[critical]'], 'either of two'],
    [['severity=critical or warning'], 'either of two'],
    [['severity=critical}'], 'stray'],
    [['severity=critical', 'severity=warning'], 'no alert can pass'],
    [['{team=~"a|b", team!=a}', 'team!~"b.*"'], 'no alert can pass'],
    [['team!~".*"'], 'no alert can pass'],
  ])('%j can match nothing that was meant, and is a mistake', (match, message) => {
    const settings = `${FILES['pullcord.yaml']}sources: ${JSON.stringify({ alerts: { match } })}`;
    expect(problemsWith({ 'pullcord.yaml': settings })).toEqual([expect.stringContaining(message)]);
  });

  it('read back what was quoted, and refuse the rest with a reason', () => {
    const matcher = fc.record({
      label: fc.string().map((text) => `a${text}a`),
      operator: fc.constantFrom('=', '!='),
      value: fc.string().map((text) => `${text.replaceAll('.', '')}:a`),
    });
    const quote = (text) => `"${text.replace(/["\\]/g, '\\$&')}"`;
    fc.assert(
      fc.property(fc.array(matcher, { minLength: 1 }), (matchers) => {
        const text = matchers.map(
          ({ label, operator, value }) => quote(label) + operator + quote(value),
        );
        expect(parseMatchers(`{${text.join(', ')}}`)).toEqual(matchers);
      }),
    );
    for (const text of ['', 'severity', 'a=="b"', 'a==b', "a='b'", 'a="b', 'a=~"("'])
      expect(() => parseMatchers(text), text).toThrow(UserError);
    const settings = `${FILES['pullcord.yaml']}sources:\n  alerts:\n    match: [severity]\n`;
    expect(problemsWith({ 'pullcord.yaml': settings })).toEqual([
      expect.stringMatching(/^pullcord.yaml:6: .*matcher such as/),
    ]);
  });
});
