import { UserError } from '../core/base/errors.ts';

export const WORKFLOW_PATH = '.github/workflows/pullcord.yml';

/** The GitHub account of this name belongs to an unrelated project. */
export function isStrangers(action: string): boolean {
  return /^pullcord\//i.test(action);
}

/** The workflow that publishes both statuses. `action` is `OWNER/NAME@REF`. */
export function governanceWorkflow(action: string): string {
  if (!/^\w[\w.-]*\/[\w.-]+@[\w./+-]+$/.test(action))
    throw new UserError('Name the Action as OWNER/NAME@REF, such as acme/pullcord@v1.0.0.');
  if (isStrangers(action))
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
