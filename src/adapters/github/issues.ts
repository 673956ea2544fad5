import type { RestEndpointMethodTypes } from '@octokit/rest';
import { toInstant, toTime } from '../../core/base/time.ts';
import type { Board, Comment, Conversation, Issue } from '../../ports/forge.ts';
import { accountOf, repoOf, type Client } from './client.ts';
import { absentOn, PAGE } from './rate-limit.ts';

type Posted = RestEndpointMethodTypes['issues']['listComments']['response']['data'][number];
type Listed = RestEndpointMethodTypes['issues']['listForRepo']['response']['data'][number];

function commentOf(
  client: Client,
  { id, issue_url, body = '', user, created_at }: Posted,
): Comment {
  const author = accountOf(user);
  const on = Number(issue_url.split('/').at(-1));
  return {
    id,
    on,
    body,
    author,
    own: client.isOwn(author),
    at: toTime(created_at),
  };
}

export function conversation(client: Client): Conversation {
  const { octokit } = client;
  return {
    async comments(issue_number) {
      return (
        await octokit.paginate(octokit.rest.issues.listComments, {
          ...repoOf(client),
          issue_number,
          ...PAGE,
        })
      ).map((found) => commentOf(client, found));
    },
    async addComment(issue_number, body) {
      await octokit.rest.issues.createComment({ ...repoOf(client), issue_number, body });
    },
    async editComment({ id: comment_id }, body) {
      await octokit.rest.issues.updateComment({ ...repoOf(client), comment_id, body });
    },
  };
}

const LAST_EDIT = 'query ($id: ID!) { node(id: $id) { ... on IssueComment { lastEditedAt } } }';

export function board(client: Client): Board {
  const { octokit } = client;
  const repository = repoOf(client);
  // Remembered, so that one which a person closes is found and reopened rather than made again.
  const known = new Map<string, number>();

  async function search(marker: string): Promise<number | undefined> {
    const { listForRepo } = octokit.rest.issues;
    const isIt = ({ user, body, pull_request }: Listed): boolean =>
      !pull_request && client.isOwn(accountOf(user)) && (body?.startsWith(marker) ?? false);
    const open = await octokit.paginate(listForRepo, { ...repository, state: 'open', ...PAGE });
    // One that was closed while Pullcord was down is among the latest of its own, so history is not read.
    const latest = { state: 'closed', sort: 'updated', creator: client.login } as const;
    const closed = { ...repository, ...latest, ...PAGE };
    return (open.findLast(isIt) ?? (await listForRepo(closed)).data.find(isIt))?.number;
  }

  return {
    hasIssues: async () => (await octokit.rest.repos.get(repository)).data.has_issues,
    async findIssue(marker): Promise<Issue | undefined> {
      const issue_number = known.get(marker) ?? (await search(marker).catch(absentOn(410)));
      if (issue_number === undefined) return undefined;
      const issue = (
        await octokit.rest.issues.get({ ...repository, issue_number }).catch(absentOn(404, 410))
      )?.data;
      if (issue) known.set(marker, issue_number);
      else known.delete(marker);
      return (
        issue && { number: issue_number, body: issue.body ?? '', open: issue.state === 'open' }
      );
    },
    async openIssue(title, body) {
      await octokit.rest.issues.create({ ...repository, title, body });
    },
    async editIssue(issue_number, body) {
      await octokit.rest.issues.update({ ...repository, issue_number, body, state: 'open' });
    },
    async commentsSince(time) {
      const filter = { since: toInstant(time), sort: 'created', direction: 'asc' } as const;
      return (
        await octokit.paginate(octokit.rest.issues.listCommentsForRepo, {
          ...repository,
          ...filter,
          ...PAGE,
        })
      ).map((found) => commentOf(client, found));
    },
    // `updated_at` cannot tell: it may be later with no edit, and an edit within the second leaves it.
    async wasEdited({ id: comment_id }) {
      const found = await octokit.rest.issues
        .getComment({ ...repository, comment_id })
        .catch(absentOn(404));
      if (!found) return true;
      const { node } = await octokit.graphql<{ node: { lastEditedAt: string | null } }>(LAST_EDIT, {
        id: found.data.node_id,
      });
      return node.lastEditedAt !== null;
    },
  };
}
