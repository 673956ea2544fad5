import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { atLeast, authorize, visibleRepository } from '../model/access.ts';
import { authenticate } from '../model/accounts.ts';
import { branchMoved } from '../model/branches.ts';
import { git, NO_COMMIT, spawnGit } from '../model/git.ts';
import { Refusal } from '../model/refusal.ts';
import { exclusively } from '../model/repository.ts';
import { bypassMode, pushRefusals, rulesOn } from '../model/rules.ts';
import { SIGNER, UNSIGNED } from '../signing.ts';

export const GIT_PATH = /^\/([^/]+\/[^/]+?)(?:\.git)?\/(info\/refs|git-(?:upload|receive)-pack)$/;

// Only git can tell whether a push is forced, so the hook gets the verdict for either case.
// It also checks what depends on the commits: signatures, and a new branch's workflows.
const UPDATE_HOOK = `#!/bin/sh
verdict=PLAIN
if [ $2 != ${NO_COMMIT} ] && [ $3 != ${NO_COMMIT} ]; then
  git merge-base --is-ancestor $2 $3 || verdict=FORCED
fi
reasons=$(
  printenv "REFUSE_$verdict" | awk -F '\\t' -v ref="$1" '$1 == ref { print "- " $2 }'
  [ $3 = ${NO_COMMIT} ] && exit
  case " $SIGNED_REFS " in *" $1 "*)
    git log --format=%ce $3 --not --branches | grep -qvx ${SIGNER} && echo "- ${UNSIGNED}"
  esac
  if [ -n "$NO_WORKFLOWS" ] && [ $2 = ${NO_COMMIT} ]; then
    git diff --name-only --diff-filter=d HEAD $3 -- .github/workflows 2>/dev/null |
      sed 's/.*/- refusing to allow a GitHub App to create or update workflow \`&\` without \`workflows\` permission/'
  fi
)
[ -z "$reasons" ] && exit 0
echo "error: GH013: Repository rule violations found for $1." >&2
echo "$reasons" >&2
exit 1
`;

export async function installHooks(site) {
  await mkdir(hooksDir(site));
  await writeFile(join(hooksDir(site), 'update'), UPDATE_HOOK, { mode: 0o755 });
}

function hooksDir(site) {
  return join(site.root, '.hooks');
}

export async function handleGit(site, request) {
  const [, fullName, endpoint] = GIT_PATH.exec(request.path);
  const service = request.url.searchParams.get('service') ?? endpoint;
  try {
    const actor = authenticate(site, request.headers.authorization);
    const isWrite = service === 'git-receive-pack';
    const repo = admit(site, actor, fullName, isWrite);
    lagBehindToken(site, actor);
    const serve = (env) => httpBackend(repo, request, endpoint, env);
    const updates = endpoint === 'git-receive-pack' ? readUpdates(request.body) : [];
    if (updates.length === 0) return await exclusively(repo, serve);
    request.operation = 'git/push';
    const unwell = site.settings.unwellPushes?.shift();
    if (unwell) return declineAll(request, updates, unwell);
    return inGitHubsWords(await exclusively(repo, () => receive(repo, actor, updates, serve)));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const headers = error.status === 401 ? { 'www-authenticate': 'Basic realm="GitHub"' } : {};
    return { status: error.status, headers, body: error.message };
  }
}

function admit(site, actor, fullName, isWrite) {
  if (!isWrite && site.repositories.get(fullName)?.private === false) {
    return site.repositories.get(fullName);
  }
  if (!actor || actor.kind === 'app') throw new Refusal(401, 'Requires authentication');
  const repo = visibleRepository(site, actor, fullName);
  const level = isWrite ? 'write' : 'read';
  authorize(repo, actor, { role: level, contents: level });
  return repo;
}

const tokenUses = new WeakMap();

/** Git's servers learn of an installation's token late. `tokenLagRequests` says for how many requests. */
function lagBehindToken(site, actor) {
  if (actor?.kind !== 'installation') return;
  tokenUses.set(actor, (tokenUses.get(actor) ?? 0) + 1);
  if (tokenUses.get(actor) <= (site.settings.tokenLagRequests ?? 1))
    throw new Refusal(404, 'Repository not found.');
}

function packet(text) {
  return `${(text.length + 4).toString(16).padStart(4, '0')}${text}`;
}

/** Takes `{ reason, detail }` from the list `unwellPushes`. Only a side band carries the detail. */
function declineAll(
  { body },
  updates,
  { reason = 'failure', detail = 'fatal error in commit_refs' },
) {
  const lines = ['unpack ok', ...updates.map(({ ref }) => `ng ${ref} ${reason}`)];
  const report = `${lines.map((line) => packet(`${line}\n`)).join('')}0000`;
  return {
    status: 200,
    headers: { 'content-type': 'application/x-git-receive-pack-result' },
    body: body.includes('side-band-64k')
      ? `${packet(`\x02${detail}\n`)}${packet(`\x01${report}`)}0000`
      : report,
  };
}

/** Git says that a hook declined, where GitHub names its rules. */
function inGitHubsWords(reply) {
  const reword = (text) => {
    let reworded = '';
    let at = 0;
    for (let size; (size = parseInt(text.slice(at, at + 4), 16)); at += size) {
      const content = text.slice(at + 4, at + size);
      reworded += packet(
        content.startsWith('\x01')
          ? `\x01${reword(content.slice(1))}`
          : content.replace(
              /^(ng \S+) hook declined/,
              '$1 push declined due to repository rule violations',
            ),
      );
    }
    return reworded + text.slice(at);
  };
  if (!reply.body.includes('hook declined')) return reply;
  return { ...reply, body: Buffer.from(reword(reply.body.toString('latin1')), 'latin1') };
}

/** The ref updates that a push asks for, from the pkt-lines ahead of its pack. */
function readUpdates(body) {
  const updates = [];
  for (let at = 0, size; (size = parseInt(body.toString('ascii', at, at + 4), 16)); at += size) {
    const command = /^\w{40} (\w{40}) ([^\0\s]+)/.exec(body.toString('utf8', at + 4, at + size));
    if (command) updates.push({ after: command[1], ref: command[2] });
  }
  return updates;
}

async function receive(repo, actor, updates, serve) {
  const pushes = updates
    .filter(({ ref }) => ref.startsWith('refs/heads/'))
    .map(({ ref, after }) => ({ ref, after, branch: ref.slice('refs/heads/'.length) }));
  const verdict = (forced) =>
    pushes
      .flatMap((push) =>
        pushRefusals(repo, actor, { ...push, forced }).map((reason) => `${push.ref}\t${reason}`),
      )
      .join('\n');
  const isBypassed = (ruleset) => ['exempt', 'always'].includes(bypassMode(repo, ruleset, actor));
  const signed = pushes.filter(({ branch }) =>
    rulesOn(repo, branch, isBypassed).some(({ type }) => type === 'required_signatures'),
  );
  const barsWorkflows =
    actor.kind !== 'user' &&
    !atLeast(actor.permissions.workflows, 'write') &&
    pushes.some(({ branch }) => !repo.branches.has(branch));
  const reply = await serve(
    (verdict(true) || signed.length > 0 || barsWorkflows) && {
      SIGNED_REFS: signed.map(({ ref }) => ref).join(' '),
      NO_WORKFLOWS: barsWorkflows ? 'yes' : '',
      GIT_CONFIG_COUNT: '1',
      GIT_CONFIG_KEY_0: 'core.hooksPath',
      GIT_CONFIG_VALUE_0: hooksDir(repo.site),
      REFUSE_PLAIN: verdict(false),
      REFUSE_FORCED: verdict(true),
    },
  );
  const listed = await git(repo, [
    'for-each-ref',
    '--format=%(refname) %(objectname)',
    'refs/heads',
  ]);
  const tips = new Map(listed.split('\n').map((line) => line.split(' ')));
  for (const { ref, branch } of pushes) {
    await branchMoved(repo, actor.login, branch, tips.get(ref) ?? NO_COMMIT);
  }
  return reply;
}

async function httpBackend(repo, { method, url, headers, body }, endpoint, env) {
  const { stdout, stderr } = await spawnGit(repo, ['http-backend'], {
    input: body,
    env: {
      GIT_PROJECT_ROOT: repo.site.root,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: headers['git-protocol'],
      PATH_INFO: `/${repo.fullName}.git/${endpoint}`,
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: method,
      CONTENT_TYPE: headers['content-type'],
      CONTENT_LENGTH: String(body.length),
      // Any name turns pushing on; access has been decided already.
      REMOTE_USER: 'admitted',
      ...env,
    },
  });
  const end = stdout.indexOf('\r\n\r\n');
  if (end < 0) throw new Error(`git http-backend gave no answer: ${stderr}`);
  const lines = stdout.toString('ascii', 0, end).split('\r\n');
  const { Status = '200', ...rest } = Object.fromEntries(lines.map((line) => line.split(': ')));
  return { status: parseInt(Status), headers: rest, body: stdout.subarray(end + 4) };
}
