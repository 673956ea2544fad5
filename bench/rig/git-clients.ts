import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import library from 'isomorphic-git';
import http from 'isomorphic-git/http/node';
import { openClone } from '../../src/adapters/git/clone.ts';
import { MODE, type Repository } from '../../src/ports/repository.ts';
import { cachedObjects } from '../../src/store/git/cache.ts';
import { changeTree } from '../../src/store/git/tree.ts';
import { run } from './tools.ts';

export const MAIN = 'refs/heads/main';
const AUTHOR = { name: 'Pullcord', email: 'pullcord@pullcord.invalid' };

/** One way to work on a bare clone of a repository that is served over HTTP. */
export interface GitClient {
  /** Learns that nothing is new, in the cheapest way that it has. */
  poll(): Promise<unknown>;
  fetch(): Promise<unknown>;
  commit(parent: string, path: string): Promise<string>;
  push(from: string, to: string): Promise<unknown>;
}

export async function commitFile(git: Repository, parent: string, path: string): Promise<string> {
  const tree = await changeTree(git, (await git.readCommit(parent)).tree, { [path]: path });
  return git.writeCommit({
    tree,
    parents: [parent],
    message: path,
    author: AUTHOR,
    at: Date.now(),
  });
}

async function pullcord(gitdir: string, url: string): Promise<GitClient> {
  const clone = await openClone(gitdir, { url, branch: 'main', token: () => Promise.resolve('-') });
  return {
    poll: () => clone.fetch(MAIN),
    fetch: () => clone.fetch(MAIN),
    commit: (parent, path) => commitFile(clone, parent, path),
    push: (from, to) => clone.push(MAIN, from, to),
  };
}

function program(gitdir: string, url: string): GitClient {
  const git = (...args: string[]): Promise<string> => run('git', args, gitdir);
  return {
    poll: () => git('ls-remote', url, MAIN),
    fetch: () => git('fetch', '--no-tags', '--no-auto-gc', url, `${MAIN}:${MAIN}`),
    commit(parent, path) {
      const data = `data ${path.length}\n${path}\n`;
      const committer = `committer ${AUTHOR.name} <${AUTHOR.email}> now`;
      const input = `commit ${MAIN}\nmark :1\n${committer}\n${data}from ${parent}\nM 644 inline ${path}\n${data}\nget-mark :1\n`;
      const args = ['fast-import', '--quiet', '--date-format=now'];
      return Promise.resolve(execFileSync('git', args, { cwd: gitdir, input }).toString().trim());
    },
    push: (from, to) => git('push', `--force-with-lease=${MAIN}:${from}`, url, `${to}:${MAIN}`),
  };
}

/** With the same cache of objects as Pullcord has. */
export function libraryObjects(gitdir: string): Repository {
  const at = { fs, gitdir, cache: {} };
  const person = (time: number) => ({
    ...AUTHOR,
    timestamp: Math.floor(time / 1000),
    timezoneOffset: 0,
  });
  const objects: Omit<Repository, 'main' | 'fetch' | 'push'> = {
    ...cachedObjects({
      readBlob: async (oid) =>
        Buffer.from((await library.readBlob({ ...at, oid })).blob).toString(),
      readTree: async (oid) =>
        (await library.readTree({ ...at, oid })).tree.map((entry) => ({
          ...entry,
          name: entry.path,
        })),
      async readCommit(oid) {
        const { commit } = await library.readCommit({ ...at, oid });
        return { ...commit, parents: commit.parent, at: commit.committer.timestamp * 1000 };
      },
    }),
    writeBlob: (text) => library.writeBlob({ ...at, blob: Buffer.from(text) }),
    writeTree: (entries) =>
      library.writeTree({
        ...at,
        tree: entries.map(({ name, mode, oid }) => ({
          path: name,
          mode,
          oid,
          type: mode === MODE.folder ? 'tree' : 'blob',
        })),
      }),
    writeCommit: ({ tree, parents, message, at: time }) =>
      library.writeCommit({
        ...at,
        commit: { tree, parent: parents, message, author: person(time), committer: person(time) },
      }),
  };
  return objects as Repository;
}

async function isomorphic(gitdir: string, url: string): Promise<GitClient> {
  const [at, objects] = [{ fs, http, gitdir, url, cache: {}, ref: 'main' }, libraryObjects(gitdir)];
  await library.addRemote({ ...at, remote: 'origin', force: true });
  return {
    poll: () => library.listServerRefs({ http, url, prefix: MAIN }),
    fetch: () => library.fetch({ ...at, singleBranch: true }),
    commit: (parent, path) => commitFile(objects, parent, path),
    async push(_, to) {
      await library.writeRef({ ...at, ref: MAIN, value: to, force: true });
      return library.push(at);
    },
  };
}

export const CLIENTS = { Pullcord: pullcord, git: program, 'isomorphic-git': isomorphic };
