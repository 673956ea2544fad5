import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { fieldChanges } from '../../../../src/core/evidence/changes/fields.ts';
import { namesIn } from '../../../../src/core/evidence/changes/names.ts';
import { redactAndCap } from '../../../../src/core/redact/redact.ts';
import { seal, sealSwap } from '../../../../src/core/redact/seal.ts';
import { hash } from '../../../support/changed-objects.ts';

const sealer = { hash, patterns: ['acct-\\d+'] };
const APP = ['spec', 'template', 'spec', 'containers', { name: 'app' }];

async function read(path, before, after) {
  const fields = await fieldChanges([{ path, before, after }], sealer);
  return fields.map(({ field, from, to }) => `${field}: ${from} → ${to}`);
}

describe('an edit as a person reads it', () => {
  it.each([
    [
      'a variable',
      [...APP, 'env', { name: 'MODE' }, 'value'],
      'a',
      'b',
      ['containers[app].env[MODE]: a → b'],
    ],
    [
      'a list by item',
      [...APP, 'env'],
      [
        { name: 'A', value: '1' },
        { name: 'B', value: '2' },
      ],
      [
        { name: 'B', value: '2' },
        { name: 'URL', value: 'http://token-service:81/x' },
      ],
      [
        'containers[app].env[A]: 1 → unset',
        'containers[app].env[URL]: unset → http://token-service:81/x',
      ],
    ],
    [
      'a port with no name',
      ['spec', 'ports'],
      [{ port: 80, targetPort: 8080 }],
      [{ port: 80, targetPort: '8080' }],
      ['spec.ports[80].targetPort: 8080 → "8080"'],
    ],
    [
      'arguments by position',
      [...APP, 'args'],
      ['serve', '--wait=5s', '-v'],
      ['serve', '--fast', '--wait=5s', '-q'],
      ['containers[app].args[1]: unset → --fast', 'containers[app].args[3]: -v → -q'],
    ],
    [
      'a new order',
      [...APP, 'env'],
      [{ name: 'A' }, { name: 'B' }],
      [{ name: 'B' }, { name: 'A' }],
      ['containers[app].env: A, B → B, A'],
    ],
    [
      'the Secret that a variable names',
      [...APP, 'env', { name: 'DB_PASSWORD' }, 'valueFrom', 'secretKeyRef'],
      { name: 'db', key: 'password' },
      { name: 'db-2', key: 'password' },
      ['containers[app].env[DB_PASSWORD].valueFrom.secretKeyRef.name: db → db-2'],
    ],
    [
      'a key in JSON',
      ['data', 'flags.json'],
      '{"password":"hunter2","tax":{"useNewApiForCart":"on"}}',
      '{"password":"hunter2","tax":{"useNewApiForCart":"enableHttp2Support"}}',
      ['data[flags.json].tax.useNewApiForCart: on → enableHttp2Support'],
    ],
    [
      'a key in YAML',
      ['data', 'app.yaml'],
      'pool:\n  size: 5\nmax_tokens: 10\n',
      'pool:\n  size: 50\nmax_tokens: 20\n',
      ['data[app.yaml].pool.size: 5 → 50', 'data[app.yaml].max_tokens: 10 → 20'],
    ],
    [
      'a renamed property',
      ['data', 'app.properties'],
      '# Pool\ndb.pool=5\nx=1\n',
      '# Pool\ndb.pool-size=5\nx=1\n',
      ['data[app.properties][db.pool]: 5 → unset', 'data[app.properties][db.pool-size]: unset → 5'],
    ],
    [
      'a line of plain text',
      ['data', 'nginx.conf'],
      'server {\n  listen 80;\n}\n',
      'server {\n  listen 81;\n}\n',
      ['data[nginx.conf][line 2]: listen 80; → listen 81;'],
    ],
    [
      'the line that breaks JSON',
      ['data', 'a.json'],
      '{\n"a": 1\n}',
      '{\n"a": 1,\n}',
      ['data[a.json][line 2]: "a": 1 → "a": 1,'],
    ],
    ['a space that is easily missed', ['data', 'HOST'], 'db', 'db ', ['data.HOST: "db" → "db "']],
    [
      'a text that went',
      ['data', 'a.conf'],
      'a\nb\n',
      null,
      ['data[a.conf]: a text of 2 lines → unset'],
    ],
    [
      'the host beside a password',
      ['data', 'DB'],
      'postgres://app:hunter2@db/shop',
      'postgres://app:hunter2@bd/shop',
      ['data.DB: postgres://app:[redacted]@db/shop → postgres://app:[redacted]@bd/shop'],
    ],
  ])('shows %s', async (_name, path, before, after, expected) => {
    expect(await read(path, before, after)).toEqual(expected);
  });

  it('keeps in sight where two long values part', async () => {
    const [line] = await read(
      ['data', 'HOSTS'],
      `${'ab, '.repeat(200)}old`,
      `${'ab, '.repeat(200)}new`,
    );
    expect(line).toMatch(/^data\.HOSTS: ….{40,60}old → ….{40,60}new$/);
  });

  it('takes JSON that is nested without end for plain text', async () => {
    const nested = (core) => `${'['.repeat(9000)}${core}${']'.repeat(9000)}`;
    expect(await read(['data', 'a'], nested(1), nested(2))).toEqual([
      expect.stringMatching(/\[1\].* → .*\[2\]/),
    ]);
  });

  it('has only keyed hashes for a password', async () => {
    const edit = { path: ['data', 'DB_PASSWORD'], before: 'old', after: 'new' };
    expect(await fieldChanges([edit], sealer)).toEqual([
      {
        field: 'data.DB_PASSWORD',
        from: '[redacted]',
        to: '[redacted]',
        sealed: { from: hash('old'), to: hash('new') },
      },
    ]);
  });

  it('names a field so that its parts can be told apart', () => {
    expect(namesIn('data[flags.json].tax.mode')).toEqual(['data', 'flags.json', 'tax', 'mode']);
  });
});

const inData = (key, write) => (secret, name) => [['data', key], write(secret, name)];
const PEM = (body) =>
  `-----BEGIN PRIVATE KEY-----\nAAAA\n${body}\nBBBB\n-----END PRIVATE KEY-----\n`;

/** Each gives a path, and a value with the secret in it. */
const HIDING_PLACES = [
  (secret, name) => [['data', name], secret],
  (secret, name) => [['data'], { [name]: secret, other: secret }],
  (secret) => [['binaryData', 'blob'], secret],
  (secret, name) => [['metadata', 'annotations', `example.com/${name}`], secret],
  (secret, name) => [[...APP, 'env', { name }, 'value'], secret],
  (secret, name) => [[...APP, 'env'], [{ name, value: secret }]],
  (secret, name) => [
    [...APP, 'env'],
    [
      { name, value: secret },
      { name, value: 'twice' },
    ],
  ],
  (secret, name) => [
    [...APP, 'args'],
    ['serve', `--${name}`, secret],
  ],
  (secret, name) => [[...APP, 'args'], [`--${name}=${secret}`]],
  (secret) => [
    [...APP, 'args'],
    ['-h', 'db', `-p${secret}`],
  ],
  (secret) => [
    [...APP, 'command'],
    ['redis-cli', '-a', secret],
  ],
  (secret, name) => [
    [...APP, 'command'],
    ['sh', '-c', `set -e\nexport ${name}=${secret}\nrun`],
  ],
  (secret) => [
    [...APP, 'livenessProbe', 'httpGet', 'httpHeaders'],
    [{ name: 'Authorization', value: secret }],
  ],
  (secret, name) => [[], { kind: 'ConfigMap', metadata: { name: 'a' }, data: { [name]: secret } }],
  (secret, name) => [
    [...APP, 'args'],
    [`--${name}`, `{"a":"${secret}"}`],
  ],
  (secret, name) => [
    [...APP, 'args'],
    [`--${name}`, `first\n${secret}`],
  ],
  inData('URL', (secret) => `amqp://app:${secret}@queue:5672`),
  inData('a.json', (secret, name) => JSON.stringify({ db: { [name]: secret } })),
  inData('a.json', (secret, name) => JSON.stringify({ [name]: { alice: secret } }, null, 2)),
  inData('a.json', (secret, name) => JSON.stringify({ [name]: { [secret]: 'alice' } })),
  inData('a.json', (secret, name) => JSON.stringify({ env: [{ name, value: secret }] })),
  inData('broken.json', (secret, name) => `{\n "${name}": [\n  "${secret}",\n ],\n`),
  inData('a.yaml', (secret, name) => `db:\n  ${name}: |\n    first\n    ${secret}\n`),
  inData('a.yaml', (secret, name) => `a: {{ b }} c\n- name: ${name}\n  value: ${secret}\n`),
  inData('a.yaml', (secret, name) => `a: 1\n---\n${name}:\n  alice: x\n  bob: ${secret}\n`),
  inData('a.properties', (secret, name) => `a=1\nspring.${name}=${secret}\n`),
  inData('a.properties', (secret, name) => `a=1\n${name}=first\\\n${secret}\n`),
  inData('a.ini', (secret, name) => `[${name}]\nalice = x\nbob = ${secret}\nflag\n`),
  inData('redis.conf', (secret) => `port 6379\nrequirepass ${secret}\n`),
  inData('a.xml', (secret, name) => `<db>\n<${name}>${secret}</${name}>\n</db>`),
  inData('a.xml', (secret, name) => `<db>\n<property name="${name}" value="${secret}"/>\n</db>`),
  inData('a.xml', (secret, name) => `<db>\n<property value="${secret}" name="${name}"/>\n</db>`),
  inData(
    'site.xml',
    (secret, name) => `<p>\n<name>db.${name}</name>\n<value>${secret}</value>\n</p>`,
  ),
  inData('server.pem', PEM),
  inData('password.txt', (secret) => `${secret}\n`),
];

const planting = fc.record({
  places: fc.tuple(fc.constantFrom(...HIDING_PLACES), fc.boolean()),
  name: fc.constantFrom('password', 'DB_PASSWORD', 'apiKey', 'client-secret', 'auth.token', 'SALT'),
  // Short and wordlike, so that only its place gives it away.
  secrets: fc.uniqueArray(fc.stringMatching(/^Zq[g-z]{4,7}\d$/), { minLength: 2, maxLength: 2 }),
});

describe('a secret', () => {
  it('never comes out of an edit, wherever it was put', async () => {
    await fc.assert(
      fc.asyncProperty(planting, async ({ places: [place, isNew], name, secrets }) => {
        const [[path, before], [, after]] = secrets.map((secret) => place(secret, name));
        const edit = { path, before: isNew ? null : before, after };
        const [fields, sealed] = [await fieldChanges([edit], sealer), await sealSwap(edit, sealer)];
        expect(fields).not.toEqual([]);
        expect(JSON.stringify([fields, sealed])).not.toMatch(/Zq/);
        expect(JSON.stringify(sealed)).not.toContain('[redacted]');
        expect(await redactAndCap(sealed)).toEqual({ value: sealed, cut: false });
      }),
      { seed: 14, numRuns: 120 },
    );
  });

  it('stays out under a name that says nothing', async () => {
    // A key is taken for a name.
    const places = HIDING_PLACES.filter((place) => !`${place('it', 'a')}`.includes('"it":'));
    const edits = places.map((place) => {
      const [[path, before], [, after]] = ['zqtulips', 'zqroses'].map((it) => place(it, 'partner'));
      return { path, before, after };
    });
    const all = [...edits, ...edits.map((edit) => ({ ...edit, before: null }))];
    const shown = all.map((edit) => [fieldChanges([edit], sealer), sealSwap(edit, sealer)]);
    expect(JSON.stringify(await Promise.all(shown.flat())).match(/.{0,80}zq\w+/g)).toBeNull();
  });

  it.each([
    ['X', '30s', true],
    ['X', 'cart.shop.svc:8080', true],
    ['X', '--heap=96 --log-level debug', true],
    ['TAX_MODE', 'inclusiv', true],
    ['MAX_ITEMS', '50 items', true],
    ['X', '48151623', false],
    ['X', 'пароль', false],
    ['X', 'correct horse 7', false],
    ['X', 'redis://tulips@cache', false],
    ['X_URL', 'https://api.example.com/?p=tulips', false],
    ['X_URL', 'tulips', false],
    ['DATABASE_LOGIN', 'tulips', false],
    ['FLAGS', '{"partner":"tulips"}', false],
    ['MODE', 'user=app p=tulips', false],
  ])('is ruled out only by a form or a name: %s=%s', async (name, value, isShown) => {
    expect(await read(['data', name], null, value)).toEqual([
      `data.${name}: unset → ${isShown ? value : '[redacted]'}`,
    ]);
  });

  it.each([
    ['a generated key', 'x7Kp2mQ9vL4nR8sT1wYz'],
    ['a UUID', '3f2b8c1e-9d4a-4e7b-a6c5-0f1e2d3c4b5a'],
    ["the user's own pattern", 'acct-12345'],
  ])('is known even under a harmless name when it is %s', async (_what, value) => {
    expect(await read(['data', 'MODE'], 'none', value)).toEqual(['data.MODE: none → [redacted]']);
    expect(await seal(value, ['data', 'MODE'], [value], sealer)).toEqual({ $sealed: hash(value) });
  });

  it('stays one when its key is renamed', async () => {
    const fields = await read(['data'], { DB_PASSWORD: 'hunter2' }, { DB_LOGIN: 'hunter2' });
    expect(fields.join()).not.toContain('hunter2');
  });
});

describe('sealing', () => {
  it('replaces only secrets, long texts, masks and untouched settings, at any depth', async () => {
    const [long, image] = ['word '.repeat(300), `shop/cart@sha256:${'a1'.repeat(32)}`];
    const container = (secret, text, mask, untouched) => ({
      ...{ name: 'app', image, ports: [{ containerPort: 80 }] },
      env: [
        { name: 'TOKEN', value: secret },
        { name: 'THEME', value: text },
        { name: 'STYLE', value: mask },
        { name: 'MODE', value: 'fast' },
        { name: 'LEVEL', value: untouched },
      ],
    });
    const values = ['hunter2', long, '[redacted]', 'debug'];
    const touched = ['fast', ...values.slice(0, 3)];
    expect(await seal(container(...values), APP, touched, sealer)).toEqual(
      container(...values.map((value) => ({ $sealed: hash(value) }))),
    );
  });

  it('drops the spelling of a sealed value', async () => {
    const swap = {
      path: ['data', 'a.yaml'],
      within: ['password'],
      before: 'x',
      after: 'y',
      spelling: '"x"',
    };
    expect(await sealSwap(swap, sealer)).not.toHaveProperty('spelling');
  });

  it.each([
    [{ path: ['data', 'a.yaml'], within: ['pin'], before: 1234, after: 4321 }],
    [{ path: ['data', 'a.yaml'], within: ['ann@example.com'], before: 'a', after: 'b' }],
    [{ path: ['data'], before: null, after: { 'acct-1': 'a' } }],
  ])('refuses what it cannot hide without changing it: %j', async (swap) => {
    await expect(sealSwap(swap, sealer)).rejects.toThrow('looks like a secret');
  });
});
