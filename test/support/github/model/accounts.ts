import { generateKeyPairSync, randomBytes, verify } from 'node:crypto';
import { Refusal } from './refusal.ts';

export const ACTIONS_APP_ID = 15368;
const TOKEN_LIFE_MS = 3_600_000;
const MAX_JWT_LIFE_SECONDS = 600;

// One key for the whole process, since making one takes longer than most tests.
let keys;

export function addUser(site, login, { type = login.endsWith('[bot]') ? 'Bot' : 'User' } = {}) {
  if (!site.users.has(login)) site.users.set(login, { id: site.nextId(), login, type });
  return site.users.get(login);
}

export function addTeam(site, org, slug, logins) {
  addUser(site, org, { type: 'Organization' });
  for (const login of logins) addUser(site, login);
  site.teams.set(`${org}/${slug}`, { id: site.nextId(), slug, members: [...logins] });
}

/** A site has one App, so registering another replaces it. */
export function registerApp(site, { name, owner = 'acme', permissions, events, ...rest }) {
  keys ??= generateKeyPairSync('rsa', { modulusLength: 2048 });
  const slug = name.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  const id = site.nextId();
  site.app = {
    id,
    clientId: `Iv1.${id}`,
    slug,
    name,
    owner,
    login: addUser(site, `${slug}[bot]`).login,
    installationId: site.nextId(),
    privateKey: keys.privateKey.export({ type: 'pkcs1', format: 'pem' }),
    webhookSecret: randomBytes(20).toString('hex'),
    permissions: { metadata: 'read', ...permissions },
    events,
    ...rest,
  };
  return site.app;
}

/** The installation gets a new id, and the old one's tokens are revoked. */
export function reinstallApp(site) {
  site.app.installationId = site.nextId();
  for (const [token, { kind }] of site.tokens)
    if (kind === 'installation') site.tokens.delete(token);
}

export function person(site, login) {
  return { kind: 'user', login: addUser(site, login).login };
}

export function userToken(site, login, { fineGrained = false } = {}) {
  const token = `${fineGrained ? 'github_pat' : 'ghp'}_${randomBytes(18).toString('hex')}`;
  return issueToken(site, token, { ...person(site, login), fineGrained });
}

export function actionsToken(site, repo, permissions) {
  return issueToken(site, `ghs_${randomBytes(18).toString('hex')}`, {
    kind: 'actions',
    login: addUser(site, 'github-actions[bot]').login,
    appId: ACTIONS_APP_ID,
    permissions: { metadata: 'read', ...permissions },
    repositories: [repo.fullName],
  });
}

export function installationToken(site, { permissions, repositories }) {
  const { id, login } = site.app;
  const [header, claims, signature] = [27, 180, 64].map((size) =>
    randomBytes(size).toString('base64url'),
  );
  // Clients judge expiry by the real clock, whatever clock the test runs on.
  const expiresAt = Date.now() + TOKEN_LIFE_MS;
  const actor = { kind: 'installation', login, appId: id, permissions, repositories, expiresAt };
  return {
    token: issueToken(site, `ghs_${id}_eyJ${header}.eyJ${claims}.${signature}`, actor),
    expiresAt,
  };
}

function issueToken(site, token, actor) {
  site.tokens.set(token, actor);
  return token;
}

/** Who sent this Authorization header, or undefined if there is none. */
export function authenticate(site, header) {
  if (!header) return undefined;
  const [scheme, credential = ''] = header.split(' ');
  const token = /^basic$/i.test(scheme) ? basicSecret(credential) : credential;
  if (/^bearer$/i.test(scheme) && token.startsWith('eyJ')) return authenticateApp(site, token);
  const actor = site.tokens.get(token);
  if (!actor || actor.expiresAt <= Date.now()) throw new Refusal(401, 'Bad credentials');
  return actor;
}

function basicSecret(credential) {
  const [user, password] = Buffer.from(credential, 'base64').toString().split(':');
  return password || user;
}

function authenticateApp({ app, settings }, jwt) {
  const [header, claims = '', signature = ''] = jwt.split('.');
  const signed = Buffer.from(`${header}.${claims}`);
  if (!verify('RSA-SHA256', signed, keys.publicKey, Buffer.from(signature, 'base64url'))) {
    throw new Refusal(401, 'A JSON web token could not be decoded');
  }
  const { iss, exp } = JSON.parse(Buffer.from(claims, 'base64url').toString());
  if (![String(app.id), app.clientId].includes(String(iss))) {
    throw new Refusal(401, 'Integration not found');
  }
  const now = Date.now() + settings.clockAheadMs;
  const secondsLeft = exp - now / 1000;
  // Octokit knows these by their wording, and signs again for the time in the Date header.
  const refuse = (why) =>
    new Refusal(401, `'Expiration time' claim ('exp') ${why}`, {
      headers: { date: new Date(now).toUTCString() },
    });
  if (!(secondsLeft > 0))
    throw refuse(
      'must be a numeric value representing the future time at which the assertion expires',
    );
  if (secondsLeft > MAX_JWT_LIFE_SECONDS) throw refuse('is too far in the future');
  return { kind: 'app', login: app.login, appId: app.id };
}
