import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Oid } from '../../core/api/v1/fields.ts';
import { SECOND } from '../../core/base/time.ts';
import { TooLarge } from '../../ports/repository.ts';
import { FRUGAL, isNoGit, NoGit } from './command.ts';
import type { GitObject } from './encoding.ts';

/** Git keeps a pack open after a repack has deleted it, and that takes up the disk. */
const LIFETIME = 30 * SECOND;

/** Every other read waits behind the one that git is stuck on. */
const READ_TIMEOUT = 30 * SECOND;

/** One `git cat-file --batch` process. It serves one read at a time, and none after a failure. */
export class CatFile {
  readonly #git: ChildProcessWithoutNullStreams;
  readonly #output: AsyncIterator<Buffer, undefined>;
  readonly #ended: Promise<Error>;
  #stderr = '';

  constructor(gitdir: string) {
    const args = [`--git-dir=${gitdir}`, '--no-replace-objects', ...FRUGAL, 'cat-file', '--batch'];
    // It needs no secret of Pullcord's, and no setting of the person's may change what it reads.
    const { PATH, HOME } = process.env;
    const env = { PATH, HOME, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
    this.#git = spawn('git', args, { env });
    this.#ended = new Promise((resolve) => {
      this.#git.on('error', (error) => resolve(isNoGit(error) ? new NoGit() : error));
      this.#git.on('close', () => resolve(this.#failure()));
    });
    this.#output = this.#git.stdout[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
    this.#git.stderr.on('data', (text: Buffer) => {
      this.#stderr = (this.#stderr + text.toString()).slice(-1000);
    });
    // A write fails only if git has ended, which the read reports.
    this.#git.stdin.on('error', () => undefined);
    // Only the timer of a read keeps Node.js running.
    const lifetime = setTimeout(() => this.close(), LIFETIME);
    for (const handle of [lifetime, this.#git, ...(this.#git.stdio as unknown as Socket[])])
      handle.unref();
  }

  get isOpen(): boolean {
    return this.#git.stdin.writable;
  }

  /** Git ends once it has answered what it was asked. */
  close(): void {
    this.#git.stdin.end();
  }

  async read(oid: Oid, maxBytes: number): Promise<GitObject | undefined> {
    const timeout = setTimeout(() => this.#git.kill('SIGKILL'), READ_TIMEOUT);
    try {
      this.#git.stdin.write(`${oid}\n`);
      return await this.#answer(oid, maxBytes);
    } catch (error) {
      this.close();
      this.#git.stdout.destroy();
      this.#git.kill();
      throw error;
    } finally {
      clearTimeout(timeout);
    }
  }

  /** A line of "OID TYPE SIZE", the content and a newline. Or else a line of "OID missing". */
  async #answer(oid: Oid, maxBytes: number): Promise<GitObject | undefined> {
    let start = await this.#nextChunk();
    while (!start.includes('\n')) start = Buffer.concat([start, await this.#nextChunk()]);
    const lineEnd = start.indexOf('\n');
    const [answered, type = '', digits] = start.toString('latin1', 0, lineEnd).split(' ');
    // Git sends all that a damaged file holds, even past the size that it gave.
    if (answered !== oid) throw new Error(`git cat-file did not answer for ${oid}.`);
    if (digits === undefined) {
      // Git also calls an object missing when it cannot read it, but it says why on the other pipe.
      await nextTurn();
      if (/^error: /m.test(this.#stderr)) throw this.#failure();
      return undefined;
    }
    const size = Number(digits);
    if (size > maxBytes) throw new TooLarge(oid, maxBytes);
    const chunks: Buffer[] = [start.subarray(lineEnd + 1)];
    for (let received = start.length - lineEnd - 1; received <= size;) {
      const chunk = await this.#nextChunk();
      chunks.push(chunk);
      received += chunk.length;
    }
    return { type, content: Buffer.concat(chunks, size) };
  }

  async #nextChunk(): Promise<Buffer> {
    const { value } = await this.#output.next();
    if (!value) throw await this.#ended;
    return value;
  }

  #failure(): Error {
    return new Error(`git cat-file failed: ${this.#stderr.trim() || 'it was stopped'}`);
  }
}
