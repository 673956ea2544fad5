import { ordered } from '../http/paging.ts';
import { authorize } from '../model/access.ts';
import {
  addComment,
  editComment,
  findComment,
  findThread,
  openIssue,
  updateThread,
} from '../model/issues.ts';
import { commentView, issueView, userView } from '../model/views.ts';

const READ = { issues: 'read', pull_requests: 'read' };
const WRITE = { issues: 'write', pull_requests: 'write' };

export const issueRoutes = {
  'issues/create': {
    needs: { issues: 'write' },
    status: 201,
    handle: ({ repo, actor, body }) => issueView(repo, openIssue(repo, actor.login, body)),
  },

  'issues/list-for-repo': {
    needs: { issues: 'read' },
    handle({ repo, params, page }) {
      const { state = 'open', creator, labels, since, sort, direction } = params;
      const threads = updatedSince([...(repo.hasIssues ? repo.issues : []), ...repo.pulls], since)
        .filter((thread) => state === 'all' || thread.state === state)
        .filter((thread) => !creator || thread.author === creator)
        .filter((thread) => !labels || labels.split(',').every((l) => thread.labels.includes(l)));
      return page(ordered(threads, sort, direction), 'after').map((thread) =>
        issueView(repo, thread),
      );
    },
  },

  'issues/get': {
    needs: READ,
    handle: ({ repo, params }) => issueView(repo, findThread(repo, params.issue_number)),
  },

  'issues/update': {
    needs: WRITE,
    async handle({ repo, actor, params, body }) {
      const thread = findThread(repo, params.issue_number);
      authorizeOn(repo, actor, thread, thread.author);
      return issueView(repo, await updateThread(repo, actor.login, thread, body));
    },
  },

  'issues/create-comment': {
    needs: WRITE,
    status: 201,
    handle({ repo, actor, params, body }) {
      const thread = findThread(repo, params.issue_number);
      authorizeOn(repo, actor, thread);
      return commentView(repo, addComment(repo, actor.login, thread, body.body));
    },
  },

  'issues/list-comments': {
    needs: READ,
    handle({ repo, params, page }) {
      const { number } = findThread(repo, params.issue_number);
      const comments = repo.comments.filter((comment) => comment.number === number);
      return page(updatedSince(comments, params.since)).map((c) => commentView(repo, c));
    },
  },

  'issues/list-comments-for-repo': {
    needs: READ,
    handle({ repo, params: { since, sort, direction }, page }) {
      const comments = updatedSince(repo.comments, since);
      // Without `sort`, GitHub ignores `direction` and lists by id.
      const listed = sort ? ordered(comments, sort, direction) : comments;
      return page(listed).map((comment) => commentView(repo, comment));
    },
  },

  'issues/get-comment': {
    needs: READ,
    handle: ({ repo, params }) => commentView(repo, findComment(repo, params.comment_id)),
  },

  'issues/update-comment': {
    needs: WRITE,
    handle({ repo, actor, params, body }) {
      const comment = findComment(repo, params.comment_id);
      authorizeOn(repo, actor, findThread(repo, comment.number), comment.author);
      return commentView(repo, editComment(repo, actor.login, comment, body.body));
    },
  },

  'reactions/create-for-issue-comment': {
    needs: WRITE,
    handle({ site, repo, actor, params, body: { content }, answer }) {
      const { reactions, number } = findComment(repo, params.comment_id);
      authorizeOn(repo, actor, findThread(repo, number));
      let reaction = reactions.find((r) => r.author === actor.login && r.content === content);
      if (!reaction) {
        reaction = { id: site.nextId(), author: actor.login, content, at: site.timestamp() };
        reactions.push(reaction);
        answer.status = 201;
      }
      return { ...reaction, user: userView(site, reaction.author), created_at: reaction.at };
    },
  },
};

/** A token needs the permission for that kind of thread; only writers edit other people's words. */
function authorizeOn(repo, actor, thread, author = actor.login) {
  const role = author === actor.login ? 'read' : 'write';
  authorize(repo, actor, { role, [thread.head ? 'pull_requests' : 'issues']: 'write' });
}

function updatedSince(items, since) {
  return since ? items.filter((item) => Date.parse(item.updatedAt) >= Date.parse(since)) : items;
}
