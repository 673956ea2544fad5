import type { Account, Oid } from '../../core/api/v1/fields.ts';
import { mutex } from '../../core/base/mutex.ts';
import type { Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Comment, ForgeReview, PullRequest, Status } from '../../ports/forge.ts';
import type { Repository } from '../../ports/repository.ts';
import { AUTHOR } from '../../present/commit.ts';
import { changeTree, type Files } from '../../store/git/tree.ts';
import { Snapshot } from '../../store/snapshot.ts';

/** Outside refs/heads, so that a clone does not fetch it. */
const REF = 'refs/pullcord/pulls';

export interface StoredPull extends Omit<PullRequest, 'url' | 'own'> {
  merge?: { by: Account; at: Time; commit: Oid };
  reviews: ForgeReview[];
  comments: Omit<Comment, 'own' | 'on'>[];
  statuses: Status[];
}

interface Pulls {
  get(number: number): Promise<StoredPull | undefined>;
  open(): Promise<StoredPull[]>;
  from(branch: string): Promise<StoredPull | undefined>;
  thatMerged(commit: Oid): Promise<StoredPull | undefined>;
  nextNumber(): Promise<number>;
}

const pullPath = (number: number): string => `pulls/${Math.floor(number / 100)}/${number}.json`;
const branchPath = (branch: string): string => `branches/${branch}`;
const commitPath = (commit: Oid): string => `merged/${commit.slice(0, 2)}/${commit}`;

function pullsIn(snapshot: Snapshot | undefined): Pulls {
  const get = async (number: number): Promise<StoredPull | undefined> => {
    const text = await snapshot?.read(pullPath(number));
    return text === undefined ? undefined : (JSON.parse(text) as StoredPull);
  };
  const numberAt = async (path: string): Promise<number> =>
    Number((await snapshot?.read(path)) ?? 0);
  return {
    get,
    async open() {
      const numbers = (await snapshot?.list('open'))?.map(({ name }) => Number(name)) ?? [];
      return (await Promise.all(numbers.sort((a, b) => a - b).map(get))).filter(
        (pull) => pull !== undefined,
      );
    },
    from: async (branch) => get(await numberAt(branchPath(branch))),
    thatMerged: async (commit) => get(await numberAt(commitPath(commit))),
    nextNumber: async () => (await numberAt('last')) + 1,
  };
}

async function filesFor(pull: StoredPull, pulls: Pulls): Promise<Files> {
  const number = String(pull.number);
  const isNew = pull.number === (await pulls.nextNumber());
  const speaksForBranch = isNew && (await pulls.from(pull.branch))?.state !== 'merged';
  return {
    [pullPath(pull.number)]: JSON.stringify(pull, null, 2),
    [`open/${number}`]: pull.state === 'open' ? number : null,
    ...(isNew && { last: number }),
    ...(speaksForBranch && { [branchPath(pull.branch)]: number }),
    ...(pull.merge && { [commitPath(pull.head)]: number, [commitPath(pull.merge.commit)]: number }),
  };
}

interface Ledger {
  read(): Promise<Pulls>;
  /** Saves what `change` returns. It is called again if another process writes first. */
  save(change: (pulls: Pulls) => Promise<StoredPull>): Promise<StoredPull>;
}

/** The local forge's pull requests. Kept in git, whose guarded ref lets `run` and the terminal share them. */
export function openLedger(repository: Repository, clock: Clock): Ledger {
  const exclusive = mutex();
  const latest = async (): Promise<Snapshot | undefined> => {
    const head = await repository.fetch(REF);
    return head === undefined ? undefined : new Snapshot(repository, head);
  };
  return {
    read: async () => pullsIn(await latest()),
    save: (change) =>
      exclusive(async () => {
        for (;;) {
          const parent = await latest();
          const pulls = pullsIn(parent);
          const pull = await change(pulls);
          const commit = await repository.writeCommit({
            tree: await changeTree(repository, await parent?.tree(), await filesFor(pull, pulls)),
            parents: parent ? [parent.commit] : [],
            message: `Update pull request ${pull.number}\n`,
            author: AUTHOR,
            at: clock.now(),
          });
          if ((await repository.push(REF, parent?.commit, commit)) === 'pushed') return pull;
        }
      }),
  };
}
