import { createHash } from 'node:crypto';
import { authorize, visibleRepository } from '../model/access.ts';
import { authenticate } from '../model/accounts.ts';
import { Refusal } from '../model/refusal.ts';
import { exclusively } from '../model/repository.ts';
import { describeOperations, readRequest, writeResponse } from '../openapi/rest.ts';
import { routes } from '../routes/index.ts';
import { createLimiter } from './limits.ts';
import { paginate } from './paging.ts';
import { json, refusalBody, violation } from './replies.ts';

let operations;

export function createRestHandler(site) {
  const allowanceOf = createLimiter(site);

  return async function handleRest(request) {
    const { method, path, url, headers } = request;
    operations ??= describeOperations(Object.keys(routes));
    const operation = operations.find((o) => o.method === method && o.pattern.test(path));
    if (!operation) return violation(site, request, ['no such route'], 404);
    request.operation = operation.id;
    const text = request.body.toString();
    const input = readRequest(operation, { path, query: url.searchParams, text });
    if (input.problems.length > 0) return violation(site, request, input.problems);

    const route = routes[operation.id];
    let allowance, answer;
    try {
      const actor = identify(site, route, headers.authorization);
      allowance = actor && allowanceOf(actor);
      allowance?.spend();
      // GitHub does not say which writes create content, so every write to a repository counts.
      if (method !== 'GET' && input.params.repo) allowance.spendWrite();
      answer = await run(site, route, actor, input, url);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      answer = { status: error.status, value: refusalBody(error), headers: error.headers };
    }

    const { body, problems } = writeResponse(operation, answer.status, answer.value);
    if (problems.length > 0) return violation(site, request, problems);
    let reply = json(answer.status, body, answer.headers);
    if (method === 'GET' && reply.status === 200) reply = conditional(reply, headers);
    if (reply.status === 304) allowance?.refund();
    return { ...reply, headers: { ...reply.headers, ...allowance?.headers() } };
  };
}

function identify(site, route, authorization) {
  if (route.needs === 'nothing' && !authorization && !site.settings.privateMode) return undefined;
  const actor = authenticate(site, authorization);
  if (!actor) throw new Refusal(401, 'Requires authentication');
  if (route.needs === 'jwt' && actor.kind !== 'app') {
    throw new Refusal(401, 'A JSON web token could not be decoded');
  }
  if (route.needs !== 'jwt' && actor.kind === 'app') throw new Refusal(401, 'Bad credentials');
  return actor;
}

async function run(site, route, actor, { params, body }, url) {
  const answer = { status: route.status ?? 200, headers: {} };
  const context = {
    site,
    actor,
    params,
    body,
    answer,
    page(all, key) {
      const { items, link } = paginate(site, url, all, key);
      if (link) answer.headers.link = link;
      return items;
    },
  };
  if (typeof route.needs === 'object') {
    context.repo = params.repo && visibleRepository(site, actor, `${params.owner}/${params.repo}`);
    authorize(context.repo, actor, route.needs);
  }
  const handle = () => route.handle(context);
  answer.value = await (context.repo ? exclusively(context.repo, handle) : handle());
  return answer;
}

function conditional(reply, requestHeaders) {
  const etag = `W/"${createHash('sha256').update(reply.body).digest('hex')}"`;
  if (requestHeaders['if-none-match'] === etag) return { status: 304, headers: { etag } };
  return { ...reply, headers: { ...reply.headers, etag } };
}
