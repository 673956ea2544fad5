import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import type { Oid } from '../../core/api/v1/fields.ts';
import { SECOND } from '../../core/base/time.ts';
import { MODE, type Commit, type TreeEntry } from '../../ports/repository.ts';

// Git's objects as bytes. isomorphic-git encodes and decodes them only on the way to and from a file
// of its own choosing, which makes a commit several times slower (`npm run bench -- git`).

export interface GitObject {
  type: string;
  content: Buffer;
}

export const SUBMODULE = '160000';
const MODES = new Set([MODE.file, MODE.folder, SUBMODULE, '100755', '120000']);

/** What is hashed, and what a loose file holds once it is inflated. */
export function withHeader({ type, content }: GitObject): Buffer {
  return Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
}

export function oidOf(object: GitObject): Oid {
  return createHash('sha1').update(withHeader(object)).digest('hex');
}

/** macOS skips these when it compares names. */
const INVISIBLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

/** A name that is really a path, or that some file system takes for ".", ".." or ".git". */
const UNSAFE_NAME = /^$|[/\\\0]|^(\.git|\.?git~[1-9]|[. ])[. ]*(:|$)/i;

/** Rules go by a file's path, so an entry must not be able to pass for another. */
function checked(entry: TreeEntry): TreeEntry {
  if (MODES.has(entry.mode) && !UNSAFE_NAME.test(entry.name.replace(INVISIBLE, ''))) return entry;
  throw new Error(
    `A folder in git may not hold ${JSON.stringify(entry.name)} with mode ${entry.mode}.`,
  );
}

export function encodeTree(entries: TreeEntry[]): Buffer {
  const rows = entries.map(checked).map(({ name, mode, oid }) => ({
    // Git sorts by bytes, and a folder as if its name ended in a slash.
    key: Buffer.from(mode === MODE.folder ? `${name}/` : name),
    parts: [Buffer.from(`${mode.replace(/^0/, '')} ${name}\0`), Buffer.from(oid, 'hex')],
  }));
  return Buffer.concat(rows.sort((a, b) => a.key.compare(b.key)).flatMap(({ parts }) => parts));
}

/** In the order of their names. */
export function decodeTree(content: Buffer): TreeEntry[] {
  const entries: TreeEntry[] = [];
  for (let start = 0; start < content.length;) {
    const space = content.indexOf(' ', start);
    const nul = content.indexOf(0, space);
    const end = nul + 21;
    if (space < 0 || nul < 0 || end > content.length) throw new Error('A tree is malformed.');
    entries.push({
      name: content.toString('utf8', space + 1, nul),
      mode: content.toString('latin1', start, space).padStart(6, '0'),
      oid: content.toString('hex', nul + 1, end),
    });
    start = end;
  }
  return entries.map(checked).sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}

/** No carriage returns, no blank line at either end, and one newline last. */
function tidied(message: string): string {
  return `${message.replaceAll('\r', '').replace(/^\n+|(?<!\n)\n+$/g, '')}\n`;
}

export function encodeCommit({ tree, parents, message, author, at }: Commit): Buffer {
  const signature = `${author.name} <${author.email}> ${Math.floor(at / SECOND)} +0000`;
  const headers = [
    `tree ${tree}`,
    ...parents.map((parent) => `parent ${parent}`),
    `author ${signature}`,
    `committer ${signature}`,
  ];
  return Buffer.from(`${headers.join('\n')}\n\n${tidied(message)}`);
}

export function decodeCommit(content: Buffer): Commit {
  const text = content.toString();
  const [headers = ''] = text.split('\n\n', 1);
  // As in git, a parent counts only if it comes straight after the tree.
  const [, tree, parents = ''] = /^tree (\w{40})\n((?:parent \w{40}\n)*)/.exec(headers) ?? [];
  const [, name = '', email] = /\nauthor ([^<\n]*) <([^\n]*)> /.exec(headers) ?? [];
  const [, seconds] = /\ncommitter [^\n]*> (-?\d+) /.exec(headers) ?? [];
  if (tree === undefined || email === undefined || seconds === undefined)
    throw new Error('A commit is malformed.');
  return {
    tree,
    parents: parents.match(/\w{40}/g) ?? [],
    message: tidied(text.slice(headers.length + 2)),
    author: { name, email },
    at: Number(seconds) * SECOND,
  };
}

const PACK_TYPES = ['commit', 'tree', 'blob'];

/** The type and four bits of the size, then seven bits at a time. A high bit says that more follows. */
function packedHeader({ type, content: { length } }: GitObject): Buffer {
  const bytes = [((PACK_TYPES.indexOf(type) + 1) << 4) | (length & 15)];
  for (let rest = length >> 4; rest > 0; rest >>= 7) bytes.push(rest & 127);
  return Buffer.from(bytes.map((byte, at) => (at < bytes.length - 1 ? byte | 128 : byte)));
}

/** A pack with no deltas, as gitformat-pack(5) gives it. */
export function encodePack(objects: GitObject[]): Buffer {
  const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0');
  header.writeUInt32BE(objects.length, 8);
  const entries = objects.flatMap((object) => [packedHeader(object), deflateSync(object.content)]);
  const body = Buffer.concat([header, ...entries]);
  return Buffer.concat([body, createHash('sha1').update(body).digest()]);
}
