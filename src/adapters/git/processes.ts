import { execFile } from 'node:child_process';
import {
  existsSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { promisify } from 'node:util';

interface Process {
  pid: number;
  /** The pid and the time of its start, since a pid alone is used again: in a container, at once. */
  id: string;
  args: string[];
}

const HAS_PROC = existsSync('/proc/self/stat');

/** A process may end at any moment, or be another user's. */
function ifReadable<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function fromProc(pid: string): Process[] {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  // The name comes in brackets, and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const args = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
  return fields[0] === 'Z' ? [] : [{ pid: Number(pid), id: `${pid}-${fields[19] ?? ''}`, args }];
}

export async function listWithPs(): Promise<Process[]> {
  const { stdout } = await promisify(execFile)(
    'ps',
    ['-A', '-ww', ...['pid=', 'stat=', 'lstart=', 'args='].flatMap((field) => ['-o', field])],
    { env: { PATH: process.env['PATH'], LC_ALL: 'C', TZ: 'UTC' }, maxBuffer: 1 << 26 },
  );
  return stdout.split('\n').flatMap((line) => {
    const [pid = '', state = 'Z', ...rest] = line.trim().split(/\s+/);
    const started = rest.slice(0, 5).join('').replaceAll(':', '');
    return state.startsWith('Z')
      ? []
      : { pid: Number(pid), id: `${pid}-${started}`, args: rest.slice(5) };
  });
}

/** Undefined where the system will not say. */
export async function runningProcesses(): Promise<Process[] | undefined> {
  if (!HAS_PROC) return listWithPs().catch(() => undefined);
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => ifReadable(() => fromProc(pid)));
}

let own: Promise<string> | undefined;

export function ownId(): Promise<string> {
  return (own ??= runningProcesses().then(
    (all) => all?.find(({ pid }) => pid === process.pid)?.id ?? String(process.pid),
  ));
}

/** As far as the system says. `path` holds no symbolic link. */
export function hasOpen({ pid }: Process, path: string): boolean {
  return ifReadable(() => readdirSync(`/proc/${pid}/fd`))
    .flatMap((fd) => ifReadable(() => [readlinkSync(`/proc/${pid}/fd/${fd}`)]))
    .includes(path);
}

/** These can run for days, beside an editor, a pager or a server, and never lock anything. */
const ONLY_READS =
  /^(.*daemon|credential.*|cat-file|check-.*|log|show|diff.*|blame|grep|shortlog|help|upload-pack)$/;

/** Git closes a lock while it still holds it, and writes no owner in it. So any git there might. */
export function mayHoldALock([program = '', ...args]: string[]): boolean {
  const [name, dashed] = /^git(?:-(.+))?$/.exec(basename(program)) ?? [];
  if (name === undefined) return false;
  const takesValue = /^(-[cC]|--git-dir|--work-tree|--namespace)$/;
  const command =
    dashed ?? args.find((arg, at) => !arg.startsWith('-') && !takesValue.test(args[at - 1] ?? ''));
  return !ONLY_READS.test(command ?? '');
}

/** The folders that a git may have taken for its repository. Throws where the system will not say. */
function repositoriesOf({ pid, args }: Process): string[] {
  const cwd = readlinkSync(`/proc/${pid}/cwd`);
  const named = [
    ...args.map((arg, at) =>
      args[at - 1] === '--git-dir' ? arg : /^--git-dir=(.*)/.exec(arg)?.[1],
    ),
    /(?:^|\0)GIT_DIR=([^\0]*)/.exec(readFileSync(`/proc/${pid}/environ`, 'utf8'))?.[1],
  ].filter((path) => path !== undefined);
  // Git moves to the top of its work tree, where .git is the repository or says where that is.
  const dotGit = statSync(join(cwd, '.git'), { throwIfNoEntry: false });
  if (dotGit)
    named.push(
      dotGit.isFile()
        ? readFileSync(join(cwd, '.git'), 'utf8').replace('gitdir:', '').trim()
        : '.git',
    );
  return [cwd, ...named.map((path) => realpathSync(resolve(cwd, path)))];
}

/** `gitdir` holds no symbolic link. */
export function mayWorkIn(gitdir: string, git: Process): boolean {
  try {
    return repositoriesOf(git).some((path) => `${path}/`.startsWith(`${gitdir}/`));
  } catch {
    return true;
  }
}
