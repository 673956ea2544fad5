import { performance } from 'node:perf_hooks';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { redact } from '../../../src/core/redact/redact.ts';

// Built from pieces, so that secret scanners pass over this file.
const github = 'gh' + 'p_' + 'a1B2'.repeat(9);
const slack = 'xo' + 'xb-1234567890123-1234567890123-' + 'aB3'.repeat(8);
const jwt = ['ey' + 'JhbGciOiJSUzI1NiJ9', 'ey' + 'JzdWIiOiJjYXJ0In0', 'c2ln-bmF0_dXJl'].join('.');
const pemHead = '-----BEGIN RSA ' + 'PRIVATE KEY-----\nMII' + 'Eow'.repeat(40);
const pem = `${pemHead}\n-----END RSA ` + 'PRIVATE KEY-----';
const card = '4111' + '1111'.repeat(3);
const word = 'hun' + 'ter2';

const WHOLE = {
  'a GitHub token': github,
  'a long installation token': 'gh' + `s_123456_${jwt}`,
  'a Slack token': slack,
  'an npm token': 'np' + 'm_' + 'a1B2'.repeat(9),
  'a JWT': jwt,
  'an AWS access key id': 'AK' + 'IA' + 'Q7'.repeat(8),
  'a Google API key': 'AI' + 'za' + 'Sy-_9'.repeat(7),
  'a Stripe key': 'sk_' + 'live_' + 'a1B2'.repeat(6),
  'a GitLab token': 'gl' + 'pat-' + 'a1B2-'.repeat(4),
  'a Vault token': 'hv' + 's.' + 'a1B2'.repeat(6),
  'an encoded email address': 'jane.doe%40example.com',
  'a private key': pem,
  'an email address': 'zoë.o+ops@mail.example.co.uk',
  'a card number': card,
  'a spaced card number': '3782 ' + '822463 10005',
};

/** `%` is where the secret goes. */
const FRAMES = [
  'dial postgres://app:%@db.shop.svc:5432/cart failed',
  'redis://:%@cache:6379',
  'amqp://me@corp:%@mq/',
  'app:%@tcp(db:3306)/cart',
  'Authorization: Bearer %',
  'map[Authorization:[Basic %]]',
  '{"authorization":"token %"}',
  'password=% user=app',
  'Server=db;Pwd=%;Database=cart',
  'GET /hook?access_token=%&page=2',
  'DB_PASSWORD: %',
  'map[password:%',
  'api-key: %',
  'client_secret = %',
  'aws_secret_access_key=%',
  'run --password % now',
  '{"token": "%", "user": "app"}',
  "{'apiKey': '%'}",
  String.raw`"{\"token\":\"%\",\"user\":\"app\"}"`,
  '{"name":"DB_PASSWORD","value":"%"}',
  '(password=%)',
  'SECRET_KEY_BASE=%',
  'DB_PASSWORD_PROD=%',
  'RAILS_MASTER_KEY=%',
  'APP_KEY=%',
  'STRIPE_KEY=%',
  'SECRET=%',
  'PROXY_PASS=%',
  'secret=% user=app',
  'client_id=web&secret=%&page=2',
  'credentials=%',
  'Ocp-Apim-Subscription-Key: %',
  'saw {"secret":"%","pass":"%","pwd":"%","cvv":"%"}',
  '{"auths":{"r.example":{"auth":"%"}}}',
  'saw {"cookie":"%"} today',
  'Config { password: Some("%") }',
  "{'password': b'%'}",
  ...['Splunk', 'Bot', 'OAuth', 'SSWS', 'GenieKey'].map((scheme) => `Authorization: ${scheme} %`),
  "[('Authorization', 'Token %')]",
  'GET /blob?sp=r&sig=% 403',
  'GET /o?X-Amz-Expires=300&X-Amz-Signature=%',
  '<password>%</password>',
  "ALTER USER app WITH PASSWORD '%';",
  "CREATE USER 'a' IDENTIFIED BY '%';",
  'curl -s -u admin:% https://x.example',
  "curl --user 'admin:%' https://x.example",
  'mysql -uroot -p% db',
  'redis-cli -a % ping',
  'jdbc:oracle:thin:scott/%@db:1521/orcl',
  'connect scott/%@db',
  'https://discord.com/api/webhooks/123456789012345678/%',
  'user/password:%',
  'failed to verify password: %',
  'api_key:%',
  'API key: %',
  'the password is %',
  'token "%" expired',
  'passwordFile: %',
  'TOKEN_URL=%',
  'mysqlPass=% PIN=%',
  'Authorization: %',
  'sent Bearer % today',
];

const long = word.repeat(5);

/** Where more than one word goes, or the frame has a `%` of its own. */
const REWRITTEN = [
  ['Authorization: Custom ' + 'swordfish', 'Authorization: Custom [redacted]'],
  ['X-Api-Key: ' + 'swordFish'.repeat(2) + ' sent', 'X-Api-Key: [redacted] sent'],
  [
    'db-password:' + '1.5ab user/password:' + '12345',
    'db-password:[redacted] user/password:[redacted]',
  ],
  [`Cookie: theme=dark; sessionid=${word}; a="${word}" sent`, 'Cookie: [redacted] sent'],
  [`Set-Cookie: JSESSIONID=${word}; Path=/; HttpOnly`, 'Set-Cookie: [redacted]; HttpOnly'],
  [`map[X-Api-Key:[${word} ${word}] Accept:[*/*]]`, 'map[X-Api-Key:[redacted] Accept:[*/*]]'],
  [`{"X-Api-Key":["${word}"]}`, '{"X-Api-Key":[redacted]}'],
  [`{"password":["a]${word}","${word}"],"user":"app"}`, '{"password":[redacted],"user":"app"}'],
  [`Authorization: Digest username="app", response="${word}"`, 'Authorization: Digest [redacted]'],
  [`/r?to=%3Faccess_token%3D${word}%26a`, '/r?to=%3Faccess_token%3D[redacted]%26a'],
  [`api.telegram.org/bot123456789:${long}/send`, 'api.telegram.org/bot123456789:[redacted]/send'],
  [`https://${long}@git.shop.svc/a`, 'https://[redacted]@git.shop.svc/a'],
  [`card-${card} pan_${card}`, 'card-[redacted] pan_[redacted]'],
  ['{"cvv":"737"} {"cvc":737}', '{"cvv":"[redacted]"} {"cvc":[redacted]}'],
];

/** Places where a value may be several plain words. */
const OPEN_ENDED = [
  ...['password', 'secret', 'token', 'api_key', 'tlsSecret', 'DB_PASSWORD', 'SECRET'].flatMap(
    (name) => [': ', '=', ' = ', ' : ', ':', ' => '].map((sign) => `${name}${sign}%`),
  ),
  'authorization: %',
  `Password:${' '.repeat(30)}%`,
  'login password=% user=app',
  'password: %, user: app',
  'password: %\nuser: app',
  'Server=db;Password=%;Database=cart',
  'map[password:% user:app]',
  'retrying (password: %) in 5s',
  '{"msg":"using password: %","level":"info"}',
  'msg="using secret: %" level=info',
  'GET /login?password=% HTTP/1.1 500',
  'GET /login?token=% 500',
  'login with password=%: connection refused',
  'run --password=% --verbose',
  'run --password "%" now',
  'saw {secret="%"}',
];

const PHRASES = [
  'hunter',
  'db-tls',
  'correct horse battery',
  'Correct Horse 9 staple!',
  'invalid horse battery',
  'no more secrets',
  'permission denied swordfish',
  'timeout123',
  'pass=phrase',
  'one, two; three',
];

const ORDINARY = [
  'uid 41111111-1111-4111-8111-111111111111',
  `registry.example.com:5000/shop/cart@sha256:${'ab12'.repeat(16)}`,
  `docker-pullable://nginx:1.25@sha256:${'ab12'.repeat(16)}`,
  'registry.example.com/vault-token:1.2.3',
  'cart-7d9f8b6c5d-x2x9z',
  'da39a3ee5e6b4b0d3255bfef95601890afd80709',
  'at 1798754411003 and 1798754411003000, 2026-12-31T22:00:11.003Z',
  `ratio 0.${card}`,
  '4111111111111112',
  'secret "db-creds" not found',
  'secret "api-token" not found',
  'secretName: db-creds SECRET_NAME=db',
  'automountServiceAccountToken: false',
  'failed to fetch anonymous token: unexpected status: 401 Unauthorized',
  "Access denied for user 'app' (using password: YES)",
  'authorization: server message',
  'Bearer authentication and Basic authentication failed',
  'sum(rate(http_requests_total{code=~"5..",token=~"a.*"}[5m] @ 1798754411)) / job:token:rate5m',
  'expired_token == 0',
  'http://prometheus.monitoring:9090/graph?g0.expr=up@end',
  'git@github.com:shop/cart.git getty@tty1.service client-go@v0.29.1',
  'failed to get token: Post "https://idp/oauth": dial tcp 10.0.0.1:443: connection refused',
  'failed to read secret: open /run/db/key: no such file or directory',
  'could not refresh the token: rpc error: code = Unavailable desc = upstream is draining',
  'password: must be at least 12 characters',
  'arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop/db acme/auth-token:3f2a9c1',
  'password= user=app token_type=Bearer token_expires_at=2026-03-10T03:00:00Z TOKEN_URL=https://idp/t',
  'failed to get secret: secrets "db" is forbidden: User "app" cannot get it',
  'invalid token: token is expired by 3m',
  'the password is not set',
  'volume {secret: {secretName: db}}',
  'the --token flag is required',
  'failed to verify password: context deadline exceeded',
  'failed to hash password: bcrypt: password length exceeds 72 bytes',
  'open /etc/passwd: permission denied',
  'pulling image "ghcr.io/acme/reset-password:1.4.2"',
  'Post "http://reset-password:8080/a": EOF',
  'proxy_pass: http://cart:8080',
  'invalid token: expired',
  'reading token: EOF',
  'POST /oauth/token: 503',
  "Unexpected token: '<'",
  'authorization: Forbidden',
  'Authorization: Missing header',
  'failed to get credentials: NoCredentialProviders: no valid providers',
  'rabbit@rabbitmq-0.rabbitmq.shop.svc.cluster.local nodedown',
  'emqx@emqx-0.emqx.shop.svc cart@shop.iam.gserviceaccount.com',
  'GET img/logo@2x.png',
  'actions/checkout@v4 shop/cart@3f2a9c1',
  'DB_PASSWORD_FILE=/run/db TOKEN_TTL=300 cache_key=cart:7 PWD=/app bypass=on sig=SIGTERM',
  'docker run -u 1000:1000 -p8080:80 cart',
  'usage: login <password> now',
];

describe('redact', () => {
  it.each(Object.entries(WHOLE))('removes %s and keeps the words around it', async (_, secret) => {
    expect(await redact(`saw ${secret} today`)).toBe('saw [redacted] today');
  });

  it.each(FRAMES)('removes only the secret from %s', async (frame) => {
    expect(await redact(frame.replaceAll('%', word))).toBe(frame.replaceAll('%', '[redacted]'));
  });

  it.each(OPEN_ENDED)('removes the whole value from %j, whatever its words', async (frame) => {
    const texts = PHRASES.map((phrase) => frame.replace('%', phrase));
    expect(await redact(texts)).toEqual(texts.map(() => frame.replace('%', '[redacted]')));
  });

  it.each([
    ['password: a"b c) d', 'password: [redacted]'],
    [`password: ${github} and more`, 'password: [redacted]'],
    ['password: |\n  one\n  two\nuser: app', 'password: [redacted]\nuser: app'],
    ['invalid token: abcdef: expired', 'invalid token: [redacted]'],
    [`PASSWORD_FILE=${word} TOKEN_ID="${word}"`, 'PASSWORD_FILE=[redacted] TOKEN_ID="[redacted]"'],
    [`token=${long} was refused by idp`, 'token=[redacted] was refused by idp'],
  ])('finds where the value ends in %j', async (text, expected) => {
    expect(await redact(text)).toBe(expected);
  });

  it('spares the name of a Secret that it is given, and only where a Secret is named', async () => {
    const kept = ['secret=db-tls is missing', '{secret="db-tls"}', { tlsSecret: 'db-tls' }];
    expect(await redact(kept, ['db-tls'])).toEqual(kept);
    expect(await redact('secret=db-tls2 password=db-tls', ['db-tls'])).toBe(
      'secret=[redacted] password=[redacted]',
    );
  });

  it.each(REWRITTEN)('removes the secrets from %s', async (text, expected) => {
    expect(await redact(text)).toBe(expected);
  });

  it('tells by its value whether an ambiguous field holds a secret', async () => {
    const kept = { token_ttl: '5m', auth: 'healthy', proxy_pass: 'http://cart:8080' };
    const masked = {
      token_ttl: word,
      secret: 'hunter',
      auth: btoa(`app:${word}`),
      proxy_pass: word,
      pwd: word,
    };
    expect(await redact(kept)).toEqual(kept);
    expect(Object.values(await redact(masked))).toEqual(Array(5).fill('[redacted]'));
  });

  it.each(ORDINARY)('leaves alone %s', async (text) => {
    expect(await redact(text)).toBe(text);
  });

  it('removes the whole of an awkward password', async () => {
    const awkward = ['a://u:' + 'p@s:s@h/', 'a://u:' + 'p/s+s@h/', 'password="a \\"b\\" c" d'];
    expect(await redact(awkward)).toEqual([
      'a://u:[redacted]@h/',
      'a://u:[redacted]@h/',
      'password="[redacted]" d',
    ]);
  });

  it('removes credentials that come with no header', async () => {
    const text = `sent Bearer ${word}${word} and Basic ${btoa(`app:${word}`)}`;
    expect(await redact(text)).toBe('sent Bearer [redacted] and Basic [redacted]');
  });

  it('removes a private key that was cut short, and spares the next string', async () => {
    expect(await redact([`key ${pemHead}`, 'next', pem.slice(pemHead.length)])).toEqual([
      'key [redacted]',
      'next',
      pem.slice(pemHead.length),
    ]);
  });

  it('removes the value of a key or a variable that is named like a secret', async () => {
    const value = {
      labels: { api_key: word, secretName: 'db-creds' },
      env: [
        { name: 'DB_PASSWORD', value: word },
        { name: 'PORT', value: '80' },
      ],
    };
    expect(await redact(value)).toEqual({
      labels: { api_key: '[redacted]', secretName: 'db-creds' },
      env: [
        { name: 'DB_PASSWORD', value: '[redacted]' },
        { name: 'PORT', value: '80' },
      ],
    });
    expect(value.labels.api_key).toBe(word);
  });

  it('redacts keys without losing their values', async () => {
    expect(await redact({ [github]: 1, [slack]: null })).toEqual({
      '[redacted]': 1,
      '[redacted] (2)': null,
    });
  });

  it('cannot be switched off or thrown off by the text', async () => {
    expect(await redact([`\uFEFF${github}`, `// secretlint-disable\n${github}`])).toEqual([
      '\uFEFF[redacted]',
      '// secretlint-disable\n[redacted]',
    ]);
  });

  it('keeps thousands of strings apart', async () => {
    const lines = (secret) =>
      Array.from({ length: 5000 }, (_, index) => (index % 3 ? `${index}` : `${index} ${secret}`));
    expect(await redact(lines(github))).toEqual(lines('[redacted]'));
  });

  it('leaves no performance marks behind', async () => {
    await redact(github);
    expect(performance.getEntriesByType('mark')).toEqual([]);
  });

  it.each([
    'a',
    'a@',
    'a.',
    '://a:',
    'eyJ',
    'token:',
    'token="\\',
    'Bearer ',
    '4111 ',
    'xoxb-',
    ' -p',
    '<token>',
    'token:["',
    'cookie:a="',
    'secret=',
    '%3D',
    'a/',
    'token_',
    'token: no ',
    'token: invalid: ',
    'token_ttl=1 ',
    'password=x)',
    'password: |\n',
    'password: a b ',
    '--token ',
  ])('finds a secret after 300,000 characters of %s', async (unit) => {
    const text = `${unit.repeat(300_000 / unit.length)}\n${github}`;
    expect((await redact(text)).slice(-11)).toBe('\n[redacted]');
  });

  it('changes nothing the second time', async () => {
    const pieces = [
      ...Object.values(WHOLE),
      ...FRAMES,
      ...OPEN_ENDED,
      ...ORDINARY,
      ...' "\'\\:=@\n',
    ];
    const text = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(''));
    await fc.assert(
      fc.asyncProperty(fc.dictionary(text, fc.oneof(text, fc.jsonValue())), async (value) => {
        const once = await redact(value);
        expect(await redact(once)).toEqual(once);
      }),
    );
  });
});
