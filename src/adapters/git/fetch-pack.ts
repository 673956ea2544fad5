import { createHash, randomUUID } from 'node:crypto';
import { mkdir, open, rename, rm, statfs } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { Oid } from '../../core/api/v1/fields.ts';
import { messageOf } from '../../core/base/errors.ts';
import { removePartials } from '../../runtime/disk/write-whole.ts';
import { FRUGAL, gitIn, NoGit } from './command.ts';
import { BAND, FLUSH, packet } from './packets.ts';
import type { Connection } from './smart-http.ts';
import { indexWithoutGit } from './without-git.ts';

// Version 2 of the protocol asks for one ref in one request. `git fetch` takes two requests and
// several processes to learn that nothing is new, and isomorphic-git's fetch lists every ref, of
// which GitHub keeps one for each pull request that there has ever been (`npm run bench -- git`).

const DELIMITER = '0001';
const MIB = 1024 * 1024;

function command(connection: Connection, name: string, lines: string[]): AsyncIterable<Buffer> {
  const request = [packet(`command=${name}`), DELIMITER, ...lines.map(packet), FLUSH];
  return connection.call('upload-pack', [Buffer.from(request.join(''))]);
}

export async function tipOf(connection: Connection, ref: string): Promise<Oid | undefined> {
  let tip: Oid | undefined;
  for await (const line of command(connection, 'ls-refs', [`ref-prefix ${ref}`])) {
    const [oid, name] = line.toString().trim().split(' ');
    if (name === ref) tip = oid;
  }
  return tip;
}

/** Writes the pack as it arrives. Its name is the checksum that ends it. */
async function receive(answer: AsyncIterable<Buffer>, path: string): Promise<string> {
  const { bavail, bsize } = await statfs(dirname(path));
  // The spool shares the disk, and must still be able to take alerts.
  const room = (bavail * bsize) / 2;
  const [file, hash] = [await open(path, 'wx'), createHash('sha1')];
  let [size, tail] = [0, Buffer.alloc(0)];
  try {
    for await (const part of answer) {
      if (part[0] !== BAND.data) continue;
      if ((size += part.length - 1) > room)
        throw new Error(
          `A fetch would take more than ${Math.floor(room / MIB)} MiB, which is half of what is free in ${dirname(path)}. Free some space, or enlarge the volume.`,
        );
      await file.appendFile(part.subarray(1));
      const unhashed = Buffer.concat([tail, part.subarray(1)]);
      hash.update(unhashed.subarray(0, -20));
      tail = unhashed.subarray(-20);
    }
    await file.sync();
  } finally {
    await file.close();
  }
  const name = tail.toString('hex');
  if (hash.digest('hex') !== name) throw new Error('The forge sent no whole pack.');
  return name;
}

/** Readers find a pack by its index, so that is put in place last. */
async function index(gitdir: string, pack: string, via: string): Promise<void> {
  try {
    // Outside any repository, so that it reads nothing but the pack.
    await gitIn(dirname(pack))(
      ...['--git-dir=none', ...FRUGAL, '-c', 'pack.writeReverseIndex=false'],
      ...['index-pack', '-o', via, pack],
    );
    await rename(via, pack.replace(/\.pack$/, '.idx'));
  } catch (error) {
    // Git may have been killed or found the disk full, which is no mistake of the user's.
    if (!(error instanceof NoGit)) throw new Error(messageOf(error), { cause: error });
    await indexWithoutGit(gitdir, pack);
  }
}

/** Brings in all that `want` has and `haves` lack. Nothing of it can be read until all of it can. */
export async function fetchPack(
  gitdir: string,
  connection: Connection,
  want: Oid,
  haves: Oid[],
): Promise<void> {
  const dir = resolve(gitdir, 'objects/pack');
  await mkdir(dir, { recursive: true });
  await removePartials(dir, Date.now());
  const partial = join(dir, `incoming-${randomUUID()}.partial`);
  const asked = [`want ${want}`, ...haves.map((have) => `have ${have}`)];
  try {
    const name = await receive(
      command(connection, 'fetch', ['ofs-delta', 'no-progress', ...asked, 'done']),
      partial,
    );
    const pack = join(dir, `pack-${name}.pack`);
    await rename(partial, pack);
    await index(gitdir, pack, partial);
  } finally {
    await rm(partial, { force: true });
  }
}
