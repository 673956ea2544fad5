import { parseDocument } from 'yaml';
import { z } from 'zod';
import type { Config, LoadedConfig } from '../../core/config/config.ts';
import { KILL_SWITCH_FILE, SETTINGS_FILE } from '../../core/config/files.ts';
import { hasOwner } from '../../core/govern/codeowners.ts';
import { count } from '../../core/metrics/measure.ts';
import type { Finding } from '../../present/findings.ts';
import { waitingNote } from '../../present/rules.ts';
import { CODEOWNERS_FILES } from '../../present/starter.ts';
import { governanceWorkflow, isStrangers, WORKFLOW_PATH } from '../../present/workflow.ts';
import { isSingleOperator } from '../github-needs.ts';
import { link } from './link.ts';

export const CONFIG = link('config');
export const WORKFLOW = link('workflow');
export const OWNERS = link('code owners');

/** A file's text on the default branch. */
export type Read = (path: string) => Promise<string | undefined>;

export function judgeConfig(rules: LoadedConfig, place: string): Finding[] {
  if (!rules.ok)
    return rules.problems.map(({ file, line, message, fix }) =>
      CONFIG.fail(`${file}:${line} ${place}: ${message}`, fix),
    );
  const { actions, services, killSwitch } = rules.config;
  const valid = CONFIG.ok(
    `Valid ${place}: ${count(actions.length, 'action')}, ${count(services.length, 'declared service')}.`,
  );
  const warnings = [
    killSwitch.engaged &&
      CONFIG.warn(
        'The kill switch is engaged, so nothing is written to any cluster.',
        'When that is no longer wanted, set engaged: false in policies/kill-switch.yaml.',
      ),
    rules.waiting && CONFIG.warn('A change of rules skipped review.', waitingNote(rules.waiting)),
  ];
  return [valid, ...warnings.filter((warning) => typeof warning === 'object')];
}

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
  const strange = used.find(isStrangers);
  if (strange !== undefined)
    return [
      WORKFLOW.fail(
        `${WORKFLOW_PATH} runs ${strange}, whose owner is unrelated to this project.`,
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

export async function checkOwners(read: Read, config: Config | undefined): Promise<Finding[]> {
  if (config && isSingleOperator(config)) return [OWNERS.ok('A single operator needs none.')];
  const texts = await Promise.all(CODEOWNERS_FILES.map(read));
  const index = texts.findIndex((text) => text !== undefined);
  const path = CODEOWNERS_FILES[index] ?? CODEOWNERS_FILES[0];
  const policies = Object.values(config?.settings.environments ?? {}).map(
    ({ policy }) => `policies/${policy}.yaml`,
  );
  const settings = (await read('pullcord.yml')) === undefined ? SETTINGS_FILE : 'pullcord.yml';
  const guarded = [
    ...new Set(policies),
    KILL_SWITCH_FILE,
    'catalogs/actions.yaml',
    settings,
    WORKFLOW_PATH,
    path,
  ];
  const unowned = guarded.filter((file) => !hasOwner(texts[index] ?? '', file));
  return OWNERS.judge(
    [
      unowned.length > 0 &&
        OWNERS.warn(
          `None is named for ${unowned.join(', ')}, so anyone with write access can approve a change there.`,
          `Give .github, policies, catalogs and pullcord.yaml an owner in ${path}.`,
        ),
    ],
    `${path} gives the rules and the workflow an owner.`,
  );
}
