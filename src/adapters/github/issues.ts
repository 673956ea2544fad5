import type { RestEndpointMethodTypes } from '@octokit/rest';
import { toInstant, toTime } from '../../core/base/time.ts';
import type { Board, Comment, Conversation, Issue } from '../../ports/forge.ts';
import { accountOf, type Client } from './client.ts';
import { absentOn } from './rate-limit.ts';

type Posted = RestEndpointMethodTypes['issues']['listComments']['response']['data'][number];
type Listed = RestEndpointMethodTypes['issues']['listForRepo']['response']['data'][number];

const LAST_EDIT = 'query ($id: ID!) { node(id: $id) { ... on IssueComment { lastEditedAt } } }';

export function issues(client: Client): Conversation & Board {
  const { paginate, graphql, rest, repo, paged } = client;
  // Remembered, so that one which a person closes is found and reopened rather than made again.
  const known = new Map<string, number>();

  function commentOf({ id, issue_url, body = '', user, created_at }: Posted): Comment {
    const [author, on] = [accountOf(user), Number(issue_url.split('/').at(-1))];
    return { id, on, body, author, own: client.isOwn(author), at: toTime(created_at) };
  }

  async function search(marker: string): Promise<number | undefined> {
    const { listForRepo } = rest.issues;
    const isIt = ({ user, body, pull_request }: Listed): boolean =>
      !pull_request && client.isOwn(accountOf(user)) && (body?.startsWith(marker) ?? false);
    const open = await paginate(listForRepo, { ...paged, state: 'open' });
    // One that was closed while Pullcord was down is among the latest of its own, so history is not read.
    const closed = { ...paged, state: 'closed', sort: 'updated', creator: client.login } as const;
    return (open.findLast(isIt) ?? (await listForRepo(closed)).data.find(isIt))?.number;
  }

  return {
    hasIssues: async () => (await rest.repos.get(repo)).data.has_issues,
    async findIssue(marker): Promise<Issue | undefined> {
      const issue_number = known.get(marker) ?? (await search(marker).catch(absentOn(410)));
      if (issue_number === undefined) return undefined;
      const issue = (await rest.issues.get({ ...repo, issue_number }).catch(absentOn(404, 410)))
        ?.data;
      if (issue) known.set(marker, issue_number);
      else known.delete(marker);
      return (
        issue && { number: issue_number, body: issue.body ?? '', open: issue.state === 'open' }
      );
    },
    async openIssue(title, body) {
      await rest.issues.create({ ...repo, title, body });
    },
    async editIssue(issue_number, body) {
      await rest.issues.update({ ...repo, issue_number, body, state: 'open' });
    },
    comments: async (issue_number) =>
      (await paginate(rest.issues.listComments, { ...paged, issue_number })).map(commentOf),
    async commentsSince(time) {
      const oldestFirst = { sort: 'created', direction: 'asc' } as const;
      const filter = { ...paged, ...oldestFirst, since: toInstant(time) };
      return (await paginate(rest.issues.listCommentsForRepo, filter)).map(commentOf);
    },
    async addComment(issue_number, body) {
      await rest.issues.createComment({ ...repo, issue_number, body });
    },
    async editComment({ id: comment_id }, body) {
      await rest.issues.updateComment({ ...repo, comment_id, body });
    },
    // `updated_at` cannot tell: it may be later with no edit, and an edit within the second leaves it.
    async wasEdited({ id: comment_id }) {
      const found = await rest.issues.getComment({ ...repo, comment_id }).catch(absentOn(404));
      if (!found) return true;
      const { node } = await graphql<{ node: { lastEditedAt: string | null } }>(LAST_EDIT, {
        id: found.data.node_id,
      });
      return node.lastEditedAt !== null;
    },
  };
}
