import { parseDocument } from 'yaml';
import { z } from 'zod';
import { link } from '../../../commands/doctor/link.ts';
import { UserError } from '../../../core/base/errors.ts';
import type { Config } from '../../../core/config/config.ts';
import type { Read } from '../../../ports/forge-definition.ts';
import type { Finding } from '../../../present/findings.ts';

export const WORKFLOW_PATH = '.github/workflows/pullcord.yml';

/** The GitHub account of this name belongs to an unrelated project. */
function hasUnrelatedOwner(action: string): boolean {
  return /^pullcord\//i.test(action);
}

/** The workflow that publishes both statuses. `action` is `OWNER/NAME@REF`. */
export function governanceWorkflow(action: string): string {
  if (!/^\w[\w.-]*\/[\w.-]+@[\w./+-]+$/.test(action))
    throw new UserError('Name the Action as OWNER/NAME@REF, such as acme/pullcord@v1.0.0.');
  if (hasUnrelatedOwner(action))
    throw new UserError(
      `${action} is not this project's: that owner is unrelated. Name the repository that you got Pullcord from, or leave out --action.`,
    );
  return `# Publishes pullcord/governance and pullcord/approval. Require those two statuses, not this job.
name: Pullcord

# No path filter and no condition: a pull request that gets no statuses can never merge.
on:
  # Runs this file as the default branch has it, whatever the pull request or its commits say.
  # Its token can write, so never add a step that checks out or runs the pull request's code.
  pull_request_target:
    types: [opened, reopened, synchronize, edited] # a change of base branch is an edit
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:
    types: [checks_requested]

permissions:
  contents: read
  pull-requests: read
  statuses: write

# One run at a time, so that an older answer never lands on a newer one. Each run reads the pull
# request as it is by then, so nothing is lost when a waiting run is replaced.
concurrency:
  group: pullcord-\${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: false

jobs:
  decide:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: ${action}
`;
}

export const WORKFLOW = link('workflow');

const Uses = z.object({ uses: z.string().optional() });

const Workflow = z.object({
  on: z.union([
    z.string().transform((event) => [event]),
    z.array(z.string()),
    z.record(z.string(), z.unknown()).transform((events) => Object.keys(events)),
  ]),
  jobs: z.record(z.string(), Uses.extend({ steps: z.array(Uses).default([]) })),
});

function readWorkflow(text: string): z.output<typeof Workflow> | undefined {
  const document = parseDocument(text);
  return document.errors.length > 0 ? undefined : Workflow.safeParse(document.toJS()).data;
}

/** A fork may go by any name, so only GitHub's own actions are known not to be it. */
function actionsIn({ jobs }: z.output<typeof Workflow>): string[] {
  return Object.values(jobs)
    .flatMap((job) => [job, ...job.steps].flatMap(({ uses }) => uses ?? []))
    .filter((name) => !/^(actions|github)\//i.test(name));
}

function judgeJobs(used: string[], restore: string): Finding | undefined {
  if (used.length === 0)
    return WORKFLOW.fail(
      `No job in ${WORKFLOW_PATH} uses the Action, so no check is published.`,
      restore,
    );
  if (used.some((name) => /pullcord/i.test(name))) return undefined;
  return WORKFLOW.warn(
    `${WORKFLOW_PATH} uses ${used.join(', ')}, and nothing named pullcord.`,
    'Unless one of those is a copy of the Action, add a step that uses it.',
  );
}

export async function checkWorkflow(read: Read, config: Config | undefined): Promise<Finding[]> {
  const text = await read(WORKFLOW_PATH);
  const workflow = text === undefined ? undefined : readWorkflow(text);
  const used = workflow ? actionsIn(workflow) : [];
  // It runs, with a token that writes statuses, whoever else publishes the checks.
  const unrelated = used.find(hasUnrelatedOwner);
  if (unrelated !== undefined)
    return [
      WORKFLOW.fail(
        `${WORKFLOW_PATH} runs ${unrelated}, whose owner is unrelated to this project.`,
        'Name the repository that you got Pullcord from. Or delete the workflow, set pullRequests.checks to app, and run pullcord setup github.',
      ),
    ];
  if (config?.settings.pullRequests.checks === 'app')
    return [WORKFLOW.ok('None is needed, since the App publishes the checks.')];
  const restore =
    'Run pullcord init --action OWNER/NAME@REF in an empty folder, and copy the file from there.';
  if (text === undefined)
    return [WORKFLOW.fail(`${WORKFLOW_PATH} is not on the default branch.`, restore)];
  if (!workflow) return [WORKFLOW.fail(`${WORKFLOW_PATH} is not a valid workflow.`, restore)];
  const wanted = readWorkflow(governanceWorkflow('owner/name@ref'))?.on ?? [];
  const missing = wanted.filter((event) => !workflow.on.includes(event));
  return WORKFLOW.judge(
    [
      missing.length > 0 &&
        WORKFLOW.fail(`${WORKFLOW_PATH} does not run on ${missing.join(', ')}.`, restore),
      judgeJobs(used, restore),
    ],
    `${WORKFLOW_PATH} runs on ${wanted.join(', ')}.`,
  );
}
