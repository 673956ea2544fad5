import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../src/core/base/time.ts';
import { LineAssembler } from '../../../src/core/logs/assemble.ts';
import { MAX_TEMPLATES, TemplateMiner, templateText } from '../../../src/core/logs/miner.ts';
import { PatternWatch } from '../../../src/core/logs/watch.ts';
import { logSignal } from '../../../src/stages/detect/learned/log-signal.ts';
import { dice } from '../../support/series.ts';

function assemble(lines) {
  const assembler = new LineAssembler();
  return [...lines.map((line) => assembler.push(line)), assembler.flush()].filter(Boolean);
}

const roundTrip = (state) => state && JSON.parse(JSON.stringify(state));
const letters = (number) => [...String(number)].map((digit) => 'ghijklmnop'[digit]).join('');

/** Each format's statements, with `%` and a letter for a value. */
const FORMATS = {
  nginx: [
    '%i - - [31/Dec/2026:%c +0000] "GET %p HTTP/1.1" 200 %n "-" "curl/8.5.0"',
    '%i - - [31/Dec/2026:%c +0000] "POST %p HTTP/1.1" 201 %n "-" "curl/8.5.0"',
    '2026/12/31 %c [error] %n#%n: *%n upstream timed out (110: Connection timed out), client: %i',
    '2026/12/31 %c [warn] %n#%n: *%n a client request body is buffered to %p, client: %i',
  ],
  java: [
    '2026-12-31 %c,123 INFO [exec-%n] c.shop.OrderService - Order %x placed by customer %u',
    '2026-12-31 %c,123 INFO [exec-%n] c.shop.OrderService - Order %x cancelled by customer %u',
    '2026-12-31 %c,123 WARN [exec-%n] c.z.hikari.Pool - Connection took %s to open',
  ],
  go: [
    'I1231 %c.000001       1 controller.go:%n] "Synced" pod="%u/web-%x" took="%nms"',
    'E1231 %c.000001       1 controller.go:%n] "Sync failed" pod="%u/web-%x" took="%nms"',
    'time=2026-12-31T%cZ level=info msg="request served" user=%u path=%p',
    'time=2026-12-31T%cZ level=error msg="request served" err="dial tcp %i:80: i/o timeout"',
  ],
  json: [
    '{"level":30,"time":%n,"user":"%u","msg":"cart %x saved"}',
    '{"level":50,"time":%n,"msg":"cart %x saved","err":{"message":"no reply from %h"}}',
    '{"method":"GET","path":"%p","status":%n,"user":"%u"}',
  ],
  syslog: [
    'Dec 31 %c %u systemd[1]: Started Session %n of user %u.',
    'Dec 31 %c %u kernel: [%n.%n] eth0: link up, address %m',
    'Dec 31 %c %u kernel: [%n.%n] eth0: link down, address %m',
    'Dec 31 %c %u relay[%n]: %h:443 closed, %s sent',
  ],
  sshd: [
    'Failed password for %u from %i port %n ssh2',
    'Accepted password for %u from %i port %n ssh2',
    'Failed password for invalid user %u from %i port %n ssh2',
    'Invalid user %u from %h',
    'pam_unix(sshd:session): session opened for user %u by (uid=0)',
    'pam_unix(sshd:session): session closed for user %u',
  ],
  spark: [
    '26/12/31 %c INFO Executor: Running task %n.0 in stage %n.0 (TID %n)',
    '26/12/31 %c INFO Executor: Finished task %n.0 in stage %n.0 (TID %n). %s result sent',
    '26/12/31 %c INFO Store: Block part_%n kept as objects in memory (size %s, free %s)',
    '26/12/31 %c INFO Store: Removing blocks %l',
  ],
};

function fill(statement, { uniform }) {
  const below = (limit) => Math.floor(uniform() * limit);
  const pick = (...items) => items[below(items.length)];
  const values = {
    n: () => below(9000) + 1,
    c: () => `${10 + below(14)}:${10 + below(50)}:${10 + below(50)}`,
    i: () => `10.${below(256)}.${below(256)}.${below(256)}`,
    h: () => pick('example.com', 'cdn.example.org', 'db-1', values.i()),
    x: () => `${below(10)}${below(2 ** 28).toString(16)}`,
    m: () => Array.from({ length: 6 }, () => (16 + below(240)).toString(16)).join(':'),
    u: () => pick('root', 'admin', 'oncall', 'deploy', 'www-data', 'ci7', 'backup', 'guest'),
    p: () => pick('/', '/cart', `/items/${below(99)}`, '/search?q=shoes&page=two'),
    s: () => `${below(900)}${pick(' B', '.5 KB', ' MB', 'ms')}`,
    l: () => Array.from({ length: 1 + below(5) }, () => `part_${below(99)}`).join(', '),
  };
  return statement.replace(/%(\w)/g, (_, kind) => values[kind]());
}

describe('the template miner', () => {
  it.each(Object.entries(FORMATS))(
    'finds one template for each statement of %s',
    (_, statements) => {
      const [random, miner] = [dice(1), new TemplateMiner()];
      const lines = Array.from({ length: 40 }, () => statements.map((each) => fill(each, random)));
      const ids = assemble(lines.flat()).map(({ message }) => miner.add(message).id);
      expect(miner.snapshot().templates.map(templateText)).toHaveLength(statements.length);
      expect(ids).toEqual(lines.flatMap(() => ids.slice(0, statements.length)));
    },
  );

  it.each([
    ['backup of the main database result=ok', 'backup of the main database result=failed'],
    ['the primary node started on port 80', 'the primary node stopped on port 80'],
    ['Connecting to the database...done', 'Connecting to the database...failed'],
    ['call threw java.io.IOException', 'call threw java.lang.NullPointerException'],
    ['Starting 12', 'Starting compaction'],
  ])('keeps "%s" apart from "%s"', (one, other) => {
    const miner = new TemplateMiner();
    expect(miner.add(one).id).not.toBe(miner.add(other).id);
  });

  it('keeps an id as its template grows more general', () => {
    const miner = new TemplateMiner();
    const { id } = miner.add('session closed for user root after 3 s');
    const template = miner.add('session closed for user deploy after 12 ms');
    expect([template.id, templateText(template)]).toEqual([
      id,
      'session closed for user <*> after <*>',
    ]);
  });

  it('shows values in a row as one, with no stray bracket', () => {
    const template = new TemplateMiner().add('from 10.0.0.1 (db-1) at [3] 4 now');
    expect(templateText(template)).toBe('from <*> at [<*>] now');
  });

  it('takes a place that has held many words for a value', () => {
    const miner = new TemplateMiner();
    for (let index = 0; index < 100; index++) miner.add(`shipped ${letters(index)} to depot`);
    expect(miner.snapshot().templates.map(templateText).slice(6)).toEqual(['shipped <*> to depot']);
  });

  it('keeps what recurs through a flood, and gives a dropped template its old id', () => {
    const miner = new TemplateMiner(undefined, 20);
    const [, , rare] = ['heartbeat 1', 'heartbeat 2', 'rare event'].map(
      (line) => miner.add(line).id,
    );
    for (let index = 0; index < 200; index++) miner.add(letters(index));
    expect(miner.snapshot().templates.length).toBeLessThanOrEqual(20);
    expect(miner.add('heartbeat 3').count).toBe(3);
    expect(miner.add('rare event')).toMatchObject({ id: rare, count: 1 });
  });

  it('matches a very long line by its start', () => {
    const miner = new TemplateMiner();
    const template = miner.add(`body ${'x'.repeat(1e6)}`);
    expect(templateText(template)).toHaveLength(2002);
    expect(miner.add(`body ${'x'.repeat(5000)} more`).id).toBe(template.id);
  });

  it('gives the same ids after a restart', () => {
    const word = fc.constantFrom('user', 'root', 'ci', 'key=a', 'key=b', '12', 'failed', 'a-b');
    const line = fc.array(word, { maxLength: 4 }).map((words) => `at last ${words.join(' ')}`);
    fc.assert(
      fc.property(fc.array(line, { minLength: 40, maxLength: 60 }), fc.nat(40), (lines, cut) => {
        const [whole, first] = [new TemplateMiner(undefined, 15), new TemplateMiner(undefined, 15)];
        const ids = lines.slice(0, cut).map((each) => first.add(each).id);
        const second = new TemplateMiner(roundTrip(first.snapshot()), 15);
        ids.push(...lines.slice(cut).map((each) => second.add(each).id));
        expect(ids).toEqual(lines.map((each) => whole.add(each).id));
      }),
      { seed: 1, numRuns: 30 },
    );
  });
});

const TRACES = {
  'ERROR checkout failed java.lang.IllegalStateException: closed': [
    '2026-12-31 03:07:00,123 ERROR checkout failed',
    'java.lang.IllegalStateException: closed',
    '\tat shop.Cart.total(Cart.java:12)',
    'Caused by: java.io.IOException: reset',
    '\t... 3 more',
  ],
  "Traceback (most recent call last): KeyError: 'sku'": [
    'Traceback (most recent call last):',
    '  File "cart.py", line 3, in total',
    '    return item["sku"]',
    "KeyError: 'sku'",
  ],
  'panic: nil map': [
    'panic: nil map',
    '',
    'goroutine 1 [running]:',
    'main.total(0x0)',
    '\t/app/main.go:8 +0x1d',
  ],
  'TypeError: no sku': [
    '2026-12-31T03:07:00.1Z stderr F TypeError: no sku',
    '2026-12-31T03:07:00.2Z stderr F     at total (/app/cart.js:3:9)',
  ],
  'WARN slow': [
    '{"log":"\\u001b[33mWARN\\u001b[0m slow\\n","stream":"stdout","time":"2026-12-31T03:07:00Z"}',
  ],
  '{"cut off': ['{"cut off'],
};

describe('line assembly', () => {
  it.each(Object.entries(TRACES))('makes one entry of %s', (message, lines) => {
    expect(assemble(['before', ...lines, 'after'])).toMatchObject([
      { message: 'before', lines: 1 },
      { message, lines: lines.length },
      { message: 'after', lines: 1 },
    ]);
  });

  it('keeps an exception that nothing caught apart from what came before it', () => {
    const python = (error) => [
      'Traceback (most recent call last):',
      '  File "a.py", line 3',
      error,
    ];
    const messages = (...lines) => assemble(lines.flat()).map(({ message }) => message);
    const [calm, failed] = ['INFO served', 'ERROR failed'].map(
      (text) => `2026-12-31 03:07:00 ${text}`,
    );
    expect(messages(calm, python('KeyError: 1'))).toEqual([
      'INFO served',
      'Traceback (most recent call last): KeyError: 1',
    ]);
    expect(messages(calm, 'TypeError: no', '    at f (a.js:1:1)')).toEqual([
      'INFO served',
      'TypeError: no',
    ]);
    expect(messages(failed, python('KeyError: 1'), python('MemoryError'))).toHaveLength(2);
    const chained = ['', 'During handling of the above exception, another exception occurred:', ''];
    expect(messages(failed, python('KeyError: 1'), chained, python('OSError'))).toEqual([
      'ERROR failed KeyError: 1',
    ]);
  });

  it("takes a JSON line's level from ECS's nesting, and its exception from a traceback's end", () => {
    const exc_info = 'Traceback (most recent call last):\n  File "a.py"\nKeyError: 1\n';
    const line = JSON.stringify({ message: 'failed', log: { level: 'error' }, exc_info });
    expect(assemble([line])[0].message).toBe('ERROR failed: KeyError: 1');
  });

  it('puts every line in one entry, across a restart too', () => {
    const line = fc.oneof(fc.constantFrom(...Object.values(TRACES).flat()), fc.string());
    fc.assert(
      fc.property(fc.array(line), fc.nat(10), (lines, cut) => {
        const first = new LineAssembler();
        const entries = lines.slice(0, cut).map((each) => first.push(each));
        const second = new LineAssembler(roundTrip(first.snapshot()));
        entries.push(...lines.slice(cut).map((each) => second.push(each)), second.flush());
        expect(entries.filter(Boolean)).toEqual(assemble(lines));
        expect(assemble(lines).reduce((sum, entry) => sum + entry.lines, 0)).toBe(lines.length);
      }),
      { seed: 1 },
    );
  });
});

/** `countsAt` gives each message's count in the step that ends at that minute. */
function watchLog(minutes, countsAt, { step = 1, restart = false } = {}) {
  const miner = new TemplateMiner();
  let watch = new PatternWatch(undefined, 2 * MAX_TEMPLATES);
  const changes = [];
  for (let minute = 0; minute <= minutes; minute += step) {
    for (const [message, count] of Object.entries(countsAt(minute))) {
      for (let each = 0; each < count; each++) watch.count(miner.add(message), message);
    }
    if (restart) watch = new PatternWatch(roundTrip(watch.snapshot()), 2 * MAX_TEMPLATES);
    for (const { finding, ending } of watch.judge(minute * MINUTE)) {
      changes.push({ ...finding, told: `${ending ?? finding.reason} ${minute}` });
    }
  }
  return changes;
}

const told = (changes) => changes.map((change) => change.told);

describe('the pattern watch', () => {
  it('raises no secret whose name mining has dropped (promise 13)', async () => {
    const line = 'ERROR cannot log in with k8s_password_prod=swordfish';
    const [finding] = watchLog(70, (minute) => (minute > 65 ? { [line]: 5 } : { served: 5 }));
    expect(finding.template).toContain('<*>=swordfish');
    const signal = await logSignal('logs', { key: 'cart' }, finding);
    expect(signal.facts.template).toBe('ERROR cannot log in with <*>=[redacted]');
    expect(JSON.stringify(signal)).not.toContain('swordfish');
  });

  it('raises a new failure at once after the warm-up, and ends it when it stops', () => {
    const changes = watchLog(120, (m) => ({
      'early error': +(m === 30),
      'disk 3 failed': +(m === 90),
    }));
    expect(told(changes)).toEqual(['new 90', 'recovered 100']);
    expect(changes[0]).toMatchObject({
      template: 'disk <*> failed',
      value: 1,
      baseline: 0,
      trouble: true,
    });
  });

  it('raises a harmless new line only if it keeps coming, and with less confidence', () => {
    const changes = watchLog(100, (m) => ({ listening: +(m === 70), retrying: m > 80 ? 4 : 0 }));
    expect(changes).toMatchObject([{ told: 'new 83', template: 'retrying' }]);
    expect(changes[0].confidence).toBeLessThan(0.4);
  });

  it('raises a surge each time, since it never becomes the baseline', () => {
    const countsAt = (m) => ({ 'query failed': m > 100 && m % 100 < 30 && m % 100 > 0 ? 60 : 2 });
    const changes = watchLog(250, countsAt, { restart: true });
    expect(told(changes)).toEqual(['surge 101', 'recovered 139', 'surge 201', 'recovered 239']);
    expect(changes[2]).toMatchObject({ value: 60, baseline: 2 });
  });

  it('stays quiet through chance clusters and a daily rhythm', () => {
    const { poisson } = dice(1);
    const countsAt = (m) => ({
      'rare error': poisson(0.5),
      served: poisson(30 - 28 * Math.cos(m / 229)),
    });
    expect(watchLog(3 * 1440, countsAt, { step: 5 })).toEqual([]);
  });

  it('raises a nightly job once', () => {
    const countsAt = (m) => ({ exported: m % 1440 === 600 ? 300 : 1 });
    expect(told(watchLog(4 * 1440, countsAt, { step: 10 }))).toEqual([
      'surge 600',
      'recovered 610',
    ]);
  });

  it('adopts a harmless pattern after a day, and never a failure', () => {
    const countsAt = (m) => (m > 100 ? { 'cache hit': 20, 'cache error': 20 } : {});
    const ended = watchLog(2000, countsAt, { step: 10 }).slice(2);
    expect(ended).toMatchObject([{ told: 'adopted 1540', template: 'cache hit' }]);
  });

  it('takes a backlog after an outage for no surge, and lost lines for no recovery', () => {
    const [miner, watch] = [new TemplateMiner(), new PatternWatch(undefined, 2 * MAX_TEMPLATES)];
    const read = (minute, message, count) => {
      for (let each = 0; each < count; each++) watch.count(miner.add(message), message);
      return watch.judge(minute * MINUTE);
    };
    for (let minute = 0; minute <= 70; minute++) read(minute, 'served', 5);
    expect(read(170, 'served', 500)).toEqual([]);
    expect(read(171, 'write failed', 1)).toHaveLength(1);
    watch.skipTo(300 * MINUTE);
    expect(read(301, 'served', 5)).toEqual([]);
    expect(watch.open()).toHaveLength(1);
  });
});
