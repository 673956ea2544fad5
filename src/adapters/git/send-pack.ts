import type { Oid } from '../../core/api/v1/fields.ts';
import { Refusal } from '../../core/base/errors.ts';
import { MODE, type GitObjects } from '../../ports/repository.ts';
import { encodePack, SUBMODULE } from './encoding.ts';
import type { ObjectStore } from './objects.ts';
import { BAND, FLUSH, packet, packetsIn } from './packets.ts';
import type { Connection } from './smart-http.ts';

// A push in one request, of what the new commits changed. `git push` takes two requests and three
// processes, and isomorphic-git's reads every tree in the repository (`npm run bench -- git`).

async function* changedObjects(
  objects: GitObjects,
  tree: Oid,
  earlier: Oid | undefined,
): AsyncGenerator<Oid> {
  yield tree;
  const entries = earlier === undefined ? [] : await objects.readTree(earlier);
  const before = new Map(entries.map((entry) => [entry.name, entry]));
  for (const { name, mode, oid } of await objects.readTree(tree)) {
    const old = before.get(name);
    if (old?.oid === oid || mode === SUBMODULE) continue;
    if (mode !== MODE.folder) yield oid;
    else yield* changedObjects(objects, oid, old?.mode === MODE.folder ? old.oid : undefined);
  }
}

async function packOf(objects: ObjectStore, commits: Oid[]): Promise<Uint8Array> {
  const oids = new Set(commits);
  for (const commit of commits) {
    const { tree, parents } = await objects.readCommit(commit);
    const parent = parents[0] === undefined ? undefined : await objects.readCommit(parents[0]);
    for await (const oid of changedObjects(objects, tree, parent?.tree)) oids.add(oid);
  }
  return encodePack(await Promise.all([...oids].map((oid) => objects.readObject(oid))));
}

/** A push that the forge received, and did not carry out. */
interface Declined {
  /** The few words that git prints in brackets after "remote rejected". */
  reason: string;
  /** What git prints after "remote:". */
  detail: string;
}

/** As git, GitHub and Gitea word it when a hook, a rule or a setting says no. */
const BY_RULE =
  /hook declined|rule violations|protected branch|^push declined|^refusing to allow|^permission denied|^non-fast-forward|^deny |currently checked out/i;

/** A hook that cannot do its work declines too, and says so. */
const SERVER_FAULT = /\binternal (server )?error\b|\btimeout\b|\btimed out\b/i;

/** Quoted text, paths and addresses. A check or a branch may well be called "timeout". */
const NAMES = /"[^"\n]*"|`[^`\n]*`|(?<!\S)[^\s/]*\/\S*|\bbranch \S+/g;

const MAX_QUOTED = 600;

/** A reason that is not known counts as passing: trying again is safe, and giving up is for good. */
function isByRule({ reason, detail }: Declined): boolean {
  return BY_RULE.test(reason) && !SERVER_FAULT.test(`${reason}\n${detail}`.replace(NAMES, ''));
}

/** A `Refusal` only if the same push would be declined again. */
export function errorFor(ref: string, declined: Declined): Error {
  const quoted = [declined.reason, ...declined.detail.split('\n')]
    .map((line) => line.replace(/[\p{C}\s]+/gu, ' ').trim())
    .filter(Boolean)
    .join('; ')
    .slice(0, MAX_QUOTED);
  if (!isByRule(declined))
    return new Error(`The forge failed to take a push to ${ref} (${quoted}). That may pass.`);
  const advice = /rule violations|protected branch/.test(declined.reason)
    ? " The App must be on the rule's bypass list."
    : '';
  return new Refusal(`The forge refused a push to ${ref} (${quoted}).${advice}`);
}

/** A hook may print without end. */
const MAX_BAND_BYTES = 64 * 1024;

async function bandsOf(answer: AsyncIterable<Buffer>): Promise<(band: number) => Buffer> {
  const bands = new Map<number | undefined, Buffer>();
  const held = (band: number | undefined): Buffer => bands.get(band) ?? Buffer.alloc(0);
  for await (const part of answer)
    if (held(part[0]).length < MAX_BAND_BYTES)
      bands.set(part[0], Buffer.concat([held(part[0]), part.subarray(1)]));
  return held;
}

/**
 * The server moves the ref only if it is still at `from`. If it does not, this gives its
 * reason. `commits` are those that it lacks, and it must have every other parent of theirs.
 */
export async function sendPack(
  objects: ObjectStore,
  connection: Connection,
  { ref, from, to, commits }: { ref: string; from?: Oid; to: Oid; commits: Oid[] },
): Promise<'ok' | Declined> {
  const command =
    packet(`${from ?? '0'.repeat(40)} ${to} ${ref}\0 report-status side-band-64k quiet`) + FLUSH;
  const band = await bandsOf(
    connection.call('receive-pack', [Buffer.from(command), await packOf(objects, commits)]),
  );
  const [report, detail] = [band(BAND.data), band(BAND.messages).toString()];
  const lines: string[] = [];
  if (report.length > 0)
    for await (const line of packetsIn([report])) lines.push(line.toString().trim());
  if (lines.includes(`ok ${ref}`)) return 'ok';
  const reason = lines.find((line) => line.startsWith(`ng ${ref} `))?.slice(`ng ${ref} `.length);
  if (lines[0] === 'unpack ok' && reason !== undefined) return { reason, detail };
  // It may have happened, so this must not read as a push that lost to another.
  throw errorFor(ref, { reason: 'no word on the ref', detail: `${lines[0] ?? ''}\n${detail}` });
}
