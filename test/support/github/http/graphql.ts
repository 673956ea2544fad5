import { authorize, visibleRepository } from '../model/access.ts';
import { authenticate } from '../model/accounts.ts';
import { Refusal } from '../model/refusal.ts';
import { commentNodeId } from '../model/views.ts';
import { json, refusalBody, violation } from './replies.ts';

export const GRAPHQL_PATH = '/api/graphql';

const LAST_EDIT = 'query($id:ID!){node(id:$id){...onIssueComment{lastEditedAt}}}';

/** Knows the one query that Pullcord sends. No description of GitHub's checks it. */
export function handleGraphql(site, request) {
  const { query, variables } = JSON.parse(request.body.toString());
  if (query.replace(/\s/g, '') !== LAST_EDIT) return violation(site, request, ['no such query']);
  try {
    const actor = authenticate(site, request.headers.authorization);
    if (!actor) throw new Refusal(401, 'Requires authentication');
    for (const repo of site.repositories.values()) {
      const comment = repo.comments.find((each) => commentNodeId(each) === variables.id);
      if (!comment) continue;
      const needs = { issues: 'read', pull_requests: 'read' };
      authorize(visibleRepository(site, actor, repo.fullName), actor, needs);
      return json(200, { data: { node: { lastEditedAt: comment.editedAt ?? null } } });
    }
    const errors = [{ type: 'NOT_FOUND', message: 'Could not resolve to a node.' }];
    return json(200, { data: { node: null }, errors });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return json(error.status, refusalBody(error));
  }
}
