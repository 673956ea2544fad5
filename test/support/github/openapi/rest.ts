import { loadDocument } from './document.ts';
import { shape } from './shape.ts';

// GitHub gives these on any endpoint, though the description lists them on only some.
const UNIVERSAL_STATUSES = [304, 401, 403, 404];
// A status for an unknown commit, or with too long a description, is refused all the same.
const UNLISTED_STATUSES = { 'repos/create-commit-status': [422] };

// GitHub's own links to the next page use it.
const UNLISTED_PARAMETERS = {
  'issues/list-for-repo': [{ name: 'after', in: 'query', schema: { type: 'string' } }],
};

let document;

/** The named operations of GitHub's REST description, with literal paths before variable ones, and then the longer first. */
export function describeOperations(ids) {
  document ??= loadDocument('@octokit/openapi');
  return Object.entries(document.root.paths)
    .flatMap(([path, methods]) =>
      Object.entries(methods)
        .filter(([, spec]) => ids.includes(spec.operationId))
        .map(([method, spec]) => describeOperation(method, path, spec)),
    )
    .sort((a, b) => a.variables - b.variables || b.segments - a.segments);
}

function describeOperation(method, path, spec) {
  const parameters = [
    ...(spec.parameters ?? []).map(document.resolve),
    ...(UNLISTED_PARAMETERS[spec.operationId] ?? []),
  ];
  const pattern = path.replaceAll('.', '\\.').replace(/\{(\w+)\}/g, (_, name) => {
    const spansSlashes =
      ['base', 'head'].includes(name) ||
      parameters.find((parameter) => parameter.name === name)['x-multi-segment'];
    return `(?<${name}>${spansSlashes ? '.+' : '[^/]+'})`;
  });
  return {
    id: spec.operationId,
    method: method.toUpperCase(),
    pattern: new RegExp(`^${pattern}$`),
    variables: path.split('{').length,
    segments: path.split('/').length,
    parameters,
    spec,
  };
}

/** The typed path and query parameters of a request, and whatever the description forbids in it. */
export function readRequest(operation, { path, query, text }) {
  const params = {};
  const problems = [];
  const given = { path: Object.entries(operation.pattern.exec(path).groups ?? {}), query };
  for (const [place, entries] of Object.entries(given)) {
    for (const [name, raw] of entries) {
      const parameter = operation.parameters.find((p) => p.in === place && p.name === name);
      if (!parameter) {
        problems.push(`unknown ${place} parameter ${name}`);
        continue;
      }
      params[name] = typed(parameter.schema, place === 'path' ? decodeURIComponent(raw) : raw);
      problems.push(...document.problems(parameter.schema, params[name], name));
    }
  }
  try {
    const body = text === '' ? undefined : JSON.parse(text);
    return { params, body: body ?? {}, problems: [...problems, ...bodyProblems(operation, body)] };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    return { problems: [...problems, 'body is not JSON'] };
  }
}

function typed(schema, text) {
  const { type } = document.resolve(schema);
  if (type === 'integer' && /^\d+$/.test(text)) return Number(text);
  if (type === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  return text;
}

function bodyProblems({ spec }, body) {
  if (body === undefined) return spec.requestBody?.required ? ['body is missing'] : [];
  const schema = spec.requestBody?.content['application/json'].schema ?? {};
  // GitHub ignores a misspelt field, which is how such a mistake would reach production.
  const known = document.resolve(schema).properties ?? {};
  const unknown = Object.keys(body ?? {}).filter((name) => !(name in known));
  return [
    ...unknown.map((name) => `unknown body field ${name}`),
    ...document.problems(schema, body, 'body'),
  ];
}

/** The body as this operation answers it, and whatever the description forbids in the answer. */
export function writeResponse(operation, status, value) {
  if ([...UNIVERSAL_STATUSES, ...(UNLISTED_STATUSES[operation.id] ?? [])].includes(status)) {
    return { body: value, problems: [] };
  }
  const response = operation.spec.responses[status];
  if (!response) return { problems: [`status ${status} is not described`] };
  const schema = document.resolve(response).content?.['application/json']?.schema;
  if (!schema) return { body: value, problems: [] };
  const body = shape(document, schema, value);
  return { body, problems: document.problems(schema, body, 'response') };
}
