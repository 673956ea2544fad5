import type { Account } from '../../core/api/v1/fields.ts';
import { UserError } from '../../core/base/errors.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Forge, PullRequest, Reviewer } from '../../ports/forge.ts';
import type { Repository } from '../../ports/repository.ts';
import { formatMessage } from '../../present/commit.ts';
import { changeTree, diffCommits, entryAtCommit, type Files } from '../../store/git/tree.ts';
import { openLedger, type StoredPull } from './ledger.ts';

const PULLCORD: Account = { id: 'pullcord', login: 'pullcord', bot: true };

function view<P extends StoredPull>(pull: P): P & PullRequest {
  return { ...pull, url: `pullcord show ${pull.number}`, own: pull.author.id === PULLCORD.id };
}

/** The files that merging leaves, or nothing if the default branch has changed one of them too. */
async function mergedFiles(
  repository: Repository,
  pull: PullRequest,
  main: string,
): Promise<Files | undefined> {
  const files: Files = {};
  for (const { path, before } of await diffCommits(repository, pull.base, pull.head)) {
    if ((await entryAtCommit(repository, main, path))?.oid !== before?.oid) return undefined;
    files[path] = (await entryAtCommit(repository, pull.head, path)) ?? null;
  }
  return files;
}

/**
 * A forge for one operator: a git repository, reviewed from the terminal. Whoever can write to the
 * disk can take any name, so no account here is verified. `actor` is who is using it.
 */
export function localForge(
  repository: Repository,
  clock: Clock,
  actor: Account = PULLCORD,
): Forge & Reviewer {
  const ledger = openLedger(repository, clock);
  const stored = async (number: number): Promise<StoredPull | undefined> =>
    (await ledger.read()).get(number);

  async function change(
    number: number,
    edit: (pull: StoredPull) => Partial<StoredPull>,
  ): Promise<void> {
    await ledger.save(async (pulls) => {
      const pull = await pulls.get(number);
      if (!pull) throw new UserError(`There is no pull request ${number}.`);
      return { ...pull, ...edit(pull) };
    });
  }

  const openAt = async (commit: string): Promise<StoredPull | undefined> =>
    (await (await ledger.read()).open()).find(({ head }) => head === commit);

  return {
    pull: async (number) => stored(number).then((pull) => pull && view(pull)),
    mergeBase: (pull) => Promise.resolve(pull.base),
    reviews: async (number) => (await stored(number))?.reviews ?? [],
    member: (account) =>
      Promise.resolve({ ...account, canWrite: true, verified: false, teams: [] }),

    openPulls: async () => (await (await ledger.read()).open()).map(view),
    pullFrom: async (branch) =>
      (await ledger.read()).from(branch).then((pull) => pull && view(pull)),
    pullsThatMerged: async (commit) =>
      (await ledger.read()).thatMerged(commit).then((pull) => (pull ? [pull.number] : [])),

    async open(fields) {
      const head = await repository.fetch(`refs/heads/${fields.branch}`);
      const [base] = head === undefined ? [] : (await repository.readCommit(head)).parents;
      if (head === undefined || base === undefined)
        throw new Error(`There is no branch ${fields.branch} to open a pull request from.`);
      const saved = await ledger.save(async (pulls) => {
        if ((await pulls.open()).some(({ branch }) => branch === fields.branch))
          throw new Error(`${fields.branch} already has a pull request.`);
        const number = await pulls.nextNumber();
        return {
          ...fields,
          number,
          head,
          base,
          author: actor,
          state: 'open',
          openedAt: clock.now(),
          reviews: [],
          comments: [],
          statuses: [],
        };
      });
      return view(saved);
    },
    update: (number, fields) =>
      change(number, ({ state }) => (state === 'merged' && 'state' in fields ? {} : fields)),
    // The one operator is the only reviewer there is.
    requestReview: () => Promise.resolve(),
    // The branch is what keeps an unmerged proposal readable, and it is in nobody's way here.
    deleteBranch: () => Promise.resolve(),
    protectedFolder: () => Promise.resolve(undefined),

    async merge(pull) {
      for (;;) {
        const main = await repository.fetch(repository.main);
        const { state, head } = (await stored(pull.number)) ?? {};
        if (main === undefined || state !== 'open' || head !== pull.head) return 'not-merged';
        const files = await mergedFiles(repository, pull, main);
        if (!files) return 'not-merged';
        const at = clock.now();
        // Squashed, so that a plain `git revert` needs no -m.
        const commit = await repository.writeCommit({
          tree: await changeTree(repository, (await repository.readCommit(main)).tree, files),
          parents: [main],
          message: formatMessage({ subject: `Merge pull request ${pull.number}: ${pull.title}` }),
          author: { name: actor.login, email: actor.id },
          at,
        });
        if ((await repository.push(repository.main, main, commit)) === 'moved') continue;
        await change(pull.number, () => ({ state: 'merged', merge: { by: actor, at, commit } }));
        return 'merged';
      }
    },
    approve: ({ number, head }) =>
      change(number, ({ reviews }) => ({
        reviews: [...reviews, { by: actor, state: 'approved', at: clock.now(), commit: head }],
      })),

    statuses: async (commit) =>
      (await openAt(commit))?.statuses.map((status) => ({ ...status, own: true })) ?? [],
    async setStatus(commit, status) {
      const pull = await openAt(commit);
      if (pull)
        await change(pull.number, ({ statuses }) => ({
          statuses: [...statuses.filter(({ context }) => context !== status.context), status],
        }));
    },

    comments: async (on) =>
      (await stored(on))?.comments.map((comment) => ({
        ...comment,
        on,
        own: comment.author.id === PULLCORD.id,
      })) ?? [],
    addComment: (on, body) =>
      change(on, ({ comments }) => ({
        comments: [...comments, { id: comments.length + 1, body, author: actor, at: clock.now() }],
      })),
    editComment: ({ on, id }, body) =>
      change(on, ({ comments }) => ({
        comments: comments.map((comment) => (comment.id === id ? { ...comment, body } : comment)),
      })),
  };
}
