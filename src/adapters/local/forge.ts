import type { Account } from '../../core/api/v1/fields.ts';
import { UserError } from '../../core/base/errors.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Forge, PullRequest, Reviewer } from '../../ports/forge.ts';
import type { Repository } from '../../ports/repository.ts';
import { formatMessage } from '../../present/commit.ts';
import { divergence } from '../../store/git/history.ts';
import { changeTree, diffCommits, entryAtCommit, type Files } from '../../store/git/tree.ts';
import { openLedger, type StoredPull } from './ledger.ts';

const PULLCORD: Account = { id: 'pullcord', login: 'pullcord', bot: true };

function view<P extends StoredPull>(pull: P): P & PullRequest {
  return { ...pull, url: `pullcord show ${pull.number}`, own: pull.author.id === PULLCORD.id };
}

/** While it is open it follows its branch, and a commit that is new has had no checks. */
async function asItStands(repository: Repository, pull: StoredPull): Promise<StoredPull> {
  if (pull.state !== 'open') return pull;
  const head = (await repository.fetch(`refs/heads/${pull.branch}`)) ?? pull.head;
  if (head === pull.head) return pull;
  const main = (await repository.fetch(repository.main)) ?? pull.base;
  const { base = pull.base, gained } = await divergence(repository, main, head);
  // A branch that was merged with git has nothing of its own left to measure from.
  return { ...pull, head, base: gained.length > 0 ? base : pull.base, statuses: [] };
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
  const current = async (pull?: StoredPull): Promise<(StoredPull & PullRequest) | undefined> =>
    pull && view(await asItStands(repository, pull));
  const allCurrent = (pulls: StoredPull[]): Promise<StoredPull[]> =>
    Promise.all(pulls.map((pull) => asItStands(repository, pull)));

  async function change(
    number: number,
    edit: (pull: StoredPull) => Partial<StoredPull>,
  ): Promise<void> {
    await ledger.save(async (pulls) => {
      const found = await pulls.get(number);
      if (!found) throw new UserError(`There is no pull request ${number}.`);
      const pull = await asItStands(repository, found);
      return { ...pull, ...edit(pull) };
    });
  }

  async function openAt(commit: string): Promise<StoredPull | undefined> {
    const open = await (await ledger.read()).open();
    const isAt = ({ head }: StoredPull): boolean => head === commit;
    return open.find(isAt) ?? (await allCurrent(open)).find(isAt);
  }

  return {
    pull: async (number) => current(await stored(number)),
    mergeBase: (pull) => Promise.resolve(pull.base),
    reviews: async (number) => (await stored(number))?.reviews ?? [],
    member: (account) =>
      Promise.resolve({ ...account, canWrite: true, verified: false, teams: [] }),

    openPulls: async () => (await allCurrent(await (await ledger.read()).open())).map(view),
    pullFrom: async (branch) => current(await (await ledger.read()).from(branch)),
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
        const { state, head } = (await current(await stored(pull.number))) ?? {};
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
        // The branch may have moved again, and what was merged is this head.
        const merge = { by: actor, at, commit };
        await change(pull.number, () => ({ state: 'merged', head, base: pull.base, merge }));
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
        await change(pull.number, ({ head, statuses }) => {
          const others = statuses.filter(({ context }) => context !== status.context);
          return head === commit ? { statuses: [...others, status] } : {};
        });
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
