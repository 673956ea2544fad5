import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { DAY } from '../../base/time.ts';
import { defineTool, type Change } from '../definition.ts';
import { Commit } from '../readers.ts';

const MAX_FILES = 8;

const NEVER_RUNS =
  /\.(?:md|rst|adoc|svg|png|jpe?g|gif|webp|ico|woff2?|s?css)$|(?:^|\/)(?:docs?|tests?|__tests__|\.github)\/|(?:^|\/)(?:test_[^/]*|README|LICENSE|CHANGELOG|CODEOWNERS|\.gitignore)$|[._](?:test|spec)\.\w+$/i;
const CONFIGURES = /(?:^|\/)\.env|config|settings|\.(?:env|ini|toml|conf|properties)$/i;
const LISTS_LIBRARIES =
  /(?:^|\/)(?:requirements[\w-]*\.txt|package(?:-lock)?\.json|go\.(?:mod|sum)|pom\.xml|build\.gradle|Gemfile|composer\.json|(?:pyproject|Cargo)\.toml|[\w-]+\.lock)$/;
const COSMETIC =
  /^(?:docs?|style|test|ci)\b.{0,30}?:|\b(?:typos?|comments?|docstrings?|type hints?|reformat\w*|whitespace|lint\w*)\b/i;

function changeOf({ id, at, message, files }: Commit): Change | undefined {
  const running = files.filter((file) => !NEVER_RUNS.test(file));
  if (running.length === 0) return undefined;
  return {
    item: id,
    sort: 'commit',
    at,
    what: `commit ${id} (${message}) changed ${running.slice(0, 3).join(', ')}`,
    modules: [
      ...running.map((file) => file.replace(/^.*\/|\.\w+$/g, '')),
      ...(running.some((file) => LISTS_LIBRARIES.test(file)) ? message.split(/[ /]/) : []),
    ],
    cosmetic: COSMETIC.test(message),
    words: `${message} ${running.map((file) => file.replace(/[^/]*$/, '')).join(' ')}`,
    configures: running.some((file) => CONFIGURES.test(file)),
  };
}

export const commitsTool = defineTool({
  name: 'commits',
  description: 'Recent commits to its manifests.',
  arguments: WorkloadRef,
  result: z.array(Commit),
  role: 'live',
  calledFor: 'failing-suspects',
  offered: {},
  permissions: [],
  async read(workload, { config, manifests, since, cut }) {
    const where = config.manifestPath(workload);
    const commits = where ? await manifests.commits(where, since - DAY, cut) : [];
    if (commits.some(({ files }) => files.length > MAX_FILES)) cut();
    return commits.map(({ id, at, message, files }) => ({
      id: id.slice(0, 10),
      at,
      message: message.split('\n', 1)[0] ?? '',
      files: files.slice(0, MAX_FILES),
    }));
  },
  command: (workload, config) =>
    `git log --first-parent --name-only -- ${config.manifestPath(workload)?.path ?? ''}`.trim(),
  // Commits are short, and a busy hour has more than a dozen.
  maxItems: 30,
  prose: ['message', 'files'],
  changes: {
    items: (commits) => commits.map(({ id }) => id),
    suspects: (commits) => commits.flatMap((commit) => changeOf(commit) ?? []),
  },
});
