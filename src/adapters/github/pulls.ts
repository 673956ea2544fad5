import type { RestEndpointMethodTypes } from '@octokit/rest';
import type { Review } from '../../core/api/v1/execution.ts';
import type { Account, Oid } from '../../core/api/v1/fields.ts';
import { uniqueBy } from '../../core/base/lists.ts';
import { toTime } from '../../core/base/time.ts';
import type { PullReader, PullRequest, PullWriter, Statuses } from '../../ports/forge.ts';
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

  async function hasWriteAccess({ login: username, id }: Account): Promise<boolean> {
    const answer = await rest.repos
      .getCollaboratorPermissionLevel({ ...repo, username })
      .catch(absentOn(404));
    const { permission = '', user } = answer?.data ?? {};
    // A login can pass to someone else, so the answer must be about the same account.
    return ['admin', 'write'].includes(permission) && accountOf(user).id === id;
  }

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
        const commit = commit_id ?? undefined;
        return { by: accountOf(user), state, at: toTime(submitted_at), commit };
      });
    },
    async member(account, teams) {
      const canWrite = !account.bot && (await hasWriteAccess(account));
      const asked = canWrite ? teams : [];
      const isIn = await Promise.all(asked.map((team) => isInTeam(account.login, team)));
      return { ...account, canWrite, verified: true, teams: asked.filter((_team, at) => isIn[at]) };
    },
  };
}

/** `user:default/login` is a person. Backstage takes anything else for a group, which here is a team. */
function reviewersFor(owner: string): { reviewers: string[] } | { team_reviewers: string[] } {
  const name = owner.split(/[:/]/).at(-1) ?? owner;
  return /^user:/i.test(owner) ? { reviewers: [name] } : { team_reviewers: [name] };
}

/** In the order that they are preferred, each with the setting that turns it off. */
const MERGE_METHODS = [
  { method: 'squash', setting: 'allow_squash_merge' },
  { method: 'merge', setting: 'allow_merge_commit' },
  { method: 'rebase', setting: 'allow_rebase_merge' },
] as const;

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
      const rules = (await rulesOn(client, branch)).filter((rule) => rule.type === 'pull_request');
      const merge_method = MERGE_METHODS.find(
        ({ method, setting }) =>
          settings[setting] !== false &&
          rules.every(
            ({ parameters }) => parameters?.allowed_merge_methods?.includes(method) ?? true,
          ),
      )?.method;
      const answer = await rest.pulls
        .merge({ ...repo, pull_number, sha, merge_method })
        .catch(absentOn(405, 409));
      return answer?.data.merged ? 'merged' : 'not-merged';
    },
    // GitHub takes a new branch with older workflows than the default branch's for a change to them.
    protectedFolder: () => Promise.resolve('.github/workflows'),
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
