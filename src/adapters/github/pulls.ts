import type { RestEndpointMethodTypes } from '@octokit/rest';
import type { Review } from '../../core/api/v1/execution.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { uniqueBy } from '../../core/base/lists.ts';
import { toTime } from '../../core/base/time.ts';
import type {
  PullFinder,
  PullReader,
  PullRequest,
  PullWriter,
  Statuses,
} from '../../ports/forge.ts';
import { memo } from '../../store/git/cache.ts';
import { accountOf, rulesOn, type Client } from './client.ts';
import { absentOn } from './rate-limit.ts';

type Listed = RestEndpointMethodTypes['pulls']['list']['response']['data'][number];
type Full = RestEndpointMethodTypes['pulls']['get']['response']['data'];

const REVIEW_STATES: Record<string, Review['state'] | undefined> = {
  APPROVED: 'approved',
  CHANGES_REQUESTED: 'changes-requested',
  COMMENTED: 'commented',
  DISMISSED: 'dismissed',
};

export interface Scope {
  client: Client;
  /** The default branch's name. */
  branch: string;
  /** Makes a pull request's head readable, or throws. */
  fetchHead: (pull: PullRequest) => Promise<void>;
}

export function pullOf(client: Client, pull: Listed | Full): PullRequest {
  const author = accountOf(pull.user);
  return {
    number: pull.number,
    url: pull.html_url,
    title: pull.title,
    body: pull.body ?? '',
    branch: pull.head.ref,
    head: pull.head.sha,
    base: pull.base.sha,
    author,
    own: client.isOwn(author),
    state: pull.merged_at ? 'merged' : pull.state === 'open' ? 'open' : 'closed',
    openedAt: toTime(pull.created_at),
  };
}

export function pullReader({ client, branch, fetchHead }: Scope): PullReader {
  const { paginate, rest, repo, paged } = client;
  const mergeBases = memo<Oid>(500);

  async function isInTeam(username: string, team: string): Promise<boolean> {
    const [org = '', team_slug = ''] = team.split('/');
    // A workflow's token may not read teams, and then nobody counts as a member.
    const answer = await rest.teams
      .getMembershipForUserInOrg({ org, team_slug, username })
      .catch(absentOn(403, 404));
    return answer?.data.state === 'active';
  }

  return {
    async pull(pull_number) {
      const found = (await rest.pulls.get({ ...repo, pull_number }).catch(absentOn(404)))?.data;
      if (found?.base.ref !== branch) return undefined;
      const merge = found.merged_at
        ? { by: accountOf(found.merged_by), at: toTime(found.merged_at) }
        : undefined;
      return {
        ...pullOf(client, found),
        merge,
        blocked: ['blocked', 'behind', 'dirty', 'draft'].includes(found.mergeable_state),
      };
    },
    async mergeBase(pull) {
      const basehead = `${pull.base}...${pull.head}`;
      const compare = async (): Promise<Oid> => {
        const asked = { ...repo, basehead, per_page: 1 };
        return (await rest.repos.compareCommitsWithBasehead(asked)).data.merge_base_commit.sha;
      };
      return (await Promise.all([mergeBases(basehead, compare), fetchHead(pull)]))[0];
    },
    async reviews(pull_number) {
      const reviews = await paginate(rest.pulls.listReviews, { ...paged, pull_number });
      return reviews.flatMap(({ user, submitted_at, commit_id, ...review }) => {
        const state = REVIEW_STATES[review.state];
        if (!state || !submitted_at) return [];
        return {
          by: accountOf(user),
          state,
          at: toTime(submitted_at),
          commit: commit_id ?? undefined,
        };
      });
    },
    async member(account, teams) {
      const username = account.login;
      const access = account.bot
        ? undefined
        : await rest.repos
            .getCollaboratorPermissionLevel({ ...repo, username })
            .catch(absentOn(404));
      // A login can pass to someone else, so the answer must be about the same account.
      const canWrite =
        ['admin', 'write'].includes(access?.data.permission ?? '') &&
        accountOf(access?.data.user).id === account.id;
      const memberships = canWrite
        ? await Promise.all(teams.map((team) => isInTeam(username, team)))
        : [];
      return {
        ...account,
        canWrite,
        verified: true,
        teams: teams.filter((_team, index) => memberships[index]),
      };
    },
  };
}

export function pullFinder({ client, branch }: Scope): Omit<PullFinder, 'pullsThatMerged'> {
  const { paginate, rest, repo, paged } = client;
  async function list(filter: { state: 'open' | 'all'; head?: string }): Promise<PullRequest[]> {
    const found = await paginate(rest.pulls.list, { ...paged, base: branch, ...filter });
    return found.map((pull) => pullOf(client, pull));
  }
  return {
    openPulls: () => list({ state: 'open' }),
    pullFrom: async (from) =>
      (await list({ state: 'all', head: `${repo.owner}:${from}` }))
        .sort(
          (a, b) =>
            Number(b.state === 'merged') - Number(a.state === 'merged') || b.number - a.number,
        )
        .find(({ own }) => own),
  };
}

/** `user:default/login` is a person. Backstage takes anything else for a group, which here is a team. */
function reviewersFor(owner: string): { reviewers: string[] } | { team_reviewers: string[] } {
  const name = owner.split(/[:/]/).at(-1) ?? owner;
  return /^user:/i.test(owner) ? { reviewers: [name] } : { team_reviewers: [name] };
}

const MERGE_METHODS = ['squash', 'merge', 'rebase'] as const;

export function pullWriter({ client, branch }: Scope): PullWriter {
  const { rest, repo } = client;
  return {
    async open({ branch: head, title, body }) {
      const { data } = await rest.pulls.create({ ...repo, base: branch, head, title, body });
      return pullOf(client, data);
    },
    async update(pull_number, change) {
      await rest.pulls.update({ ...repo, pull_number, ...change });
    },
    async requestReview(pull_number, owners) {
      for (const owner of owners) {
        await rest.pulls
          .requestReviewers({ ...repo, pull_number, ...reviewersFor(owner) })
          .catch(absentOn(403, 422));
      }
    },
    async merge({ number: pull_number, head: sha }) {
      const settings = (await rest.repos.get(repo)).data;
      const allowed = {
        squash: settings.allow_squash_merge,
        merge: settings.allow_merge_commit,
        rebase: settings.allow_rebase_merge,
      };
      const rules = await rulesOn(client, branch);
      const ruledOut = (method: (typeof MERGE_METHODS)[number]): boolean =>
        rules.some(
          (rule) =>
            rule.type === 'pull_request' &&
            rule.parameters?.allowed_merge_methods?.includes(method) === false,
        );
      const merge_method = MERGE_METHODS.find(
        (method) => allowed[method] !== false && !ruledOut(method),
      );
      const answer = await rest.pulls
        .merge({ ...repo, pull_number, sha, merge_method })
        .catch(absentOn(405, 409));
      return answer?.data.merged ? 'merged' : 'not-merged';
    },
    async deleteBranch(name) {
      const ref = { ...repo, ref: `heads/${name}` };
      // Looking is free, while even a delete that finds nothing counts as a write.
      if (await rest.git.getRef(ref).catch(absentOn(404)))
        await rest.git.deleteRef(ref).catch(absentOn(404, 422));
    },
  };
}

export function statuses({ paginate, rest, repo, paged, isOwn }: Client): Statuses {
  return {
    async statuses(ref) {
      const newestFirst = await paginate(rest.repos.listCommitStatusesForRef, { ...paged, ref });
      const newest = uniqueBy(newestFirst.toReversed(), ({ context }) => context);
      return newest.map(({ context, state, description, creator }) => ({
        context,
        state: state === 'success' || state === 'pending' ? state : 'failure',
        description: description ?? '',
        own: isOwn(accountOf(creator)),
      }));
    },
    async setStatus(sha, status) {
      await rest.repos.createCommitStatus({ ...repo, sha, ...status });
    },
  };
}
