import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../core/base/errors.ts';
import { present } from '../../core/base/lists.ts';
import { count } from '../../core/base/text.ts';
import {
  doubtsOf,
  type Config,
  type Doubts,
  type LoadedConfig,
  type Problem,
} from '../../core/config/config.ts';
import { isConfigPath } from '../../core/config/files.ts';
import { TASKS } from '../../core/config/models.ts';
import type { DoctorAccess } from '../../ports/forge-definition.ts';
import { waitingNote } from '../../present/decision.ts';
import type { Finding } from '../../present/findings.ts';
import { documentsOf, promptName } from '../../store/documents.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { sameText } from '../init.ts';
import { fetchLatest } from '../shared/context.ts';
import { validate } from '../validate.ts';
import { link } from './link.ts';

const CONFIG = link('config');

interface CheckedConfig {
  findings: Finding[];
  config?: Config;
  doubts?: Doubts;
  /** Absent when the default branch could not be read. */
  snapshot?: Snapshot;
}

export interface WorkingFolder {
  dir: string;
  unpushedPaths(): Promise<string[]>;
}

export function judgeConfig(rules: LoadedConfig, place: string): Finding[] {
  const found = (status: 'fail' | 'warn', problems: Problem[]): Finding[] =>
    problems.map(({ file, line, message, fix }) =>
      CONFIG[status](`${file}:${line} ${place}: ${message}`, fix),
    );
  if (!rules.ok) return found('fail', rules.problems);
  const { mistakes, warnings } = doubtsOf(rules);
  const { actions, services, killSwitch } = rules.config;
  const valid = CONFIG.ok(
    `Valid ${place}: ${count(actions.length, 'action')}, ${count(services.length, 'declared service')}.`,
  );
  return present(
    mistakes.length === 0 && valid,
    ...found('fail', mistakes),
    ...found('warn', warnings),
    killSwitch.engaged &&
      CONFIG.warn(
        'The kill switch is engaged, so nothing is written to any cluster.',
        'When that is no longer wanted, set engaged: false in policies/kill-switch.yaml.',
      ),
    rules.waiting && CONFIG.warn('A change of rules skipped review.', waitingNote(rules.waiting)),
  );
}

/** Names each runbook and prompt that is not read. None is a rule, so none stops Pullcord. */
export async function checkDocuments(snapshot: Snapshot): Promise<Finding[]> {
  const runbooks = await documentsOf(snapshot, 'runbooks');
  const prompts = await documentsOf(snapshot, 'prompts');
  const known: (string | undefined)[] = [...TASKS, 'readme', 'notes'];
  return [
    ...[...runbooks.unread, ...prompts.unread].map(({ path, why }) =>
      CONFIG.warn(`${path} is not read: ${why}.`, 'Put a copy in Markdown in its place.'),
    ),
    ...[...prompts.files.keys()]
      .filter((path) => !known.includes(promptName(path)))
      .map((path) =>
        CONFIG.warn(
          `${path} is not read: no prompt has that name.`,
          `If it is for Pullcord, name it ${TASKS.map((task) => `prompts/${task}.md`).join(' or ')}.`,
        ),
      ),
  ];
}

/** What was changed here and differs from the default branch. A clone that is only behind has nothing. */
async function checkUnpushed(folder: WorkingFolder, snapshot: Snapshot): Promise<Finding | []> {
  const unpushed: string[] = [];
  for (const path of (await folder.unpushedPaths()).filter(isConfigPath)) {
    const here = await readFile(join(folder.dir, path), 'utf8').catch(() => undefined);
    if (!sameText(here, await snapshot.read(path))) unpushed.push(path);
  }
  if (unpushed.length === 0) return [];
  return CONFIG.warn(
    `Changes here to ${unpushed.join(', ')} are not in force: Pullcord reads only the default branch.`,
    'Commit them, and push or merge them.',
  );
}

/** The working folder's config is used in place of the default branch's, so that a fault there hides no other. */
async function fallBack(dir: string, faults: Finding[]): Promise<CheckedConfig> {
  const rules = await validate(dir).catch(() => undefined);
  if (!rules?.ok) return { findings: faults };
  const note = CONFIG.ok("Valid in this folder, so the checks below go by this folder's.");
  return { findings: [...faults, note], config: rules.config, doubts: rules.doubts };
}

export async function checkConfig(
  forge: DoctorAccess,
  folder: WorkingFolder,
): Promise<CheckedConfig> {
  try {
    const snapshot = await fetchLatest(await forge.repository());
    const rules = await snapshot.rules();
    const findings = [
      ...judgeConfig(rules, 'on the default branch'),
      ...(await CONFIG.guard('Keep fewer there.', () => checkDocuments(snapshot))),
      ...(await CONFIG.guard('See that git status works in this folder.', () =>
        checkUnpushed(folder, snapshot),
      )),
    ];
    if (rules.ok) return { snapshot, findings, config: rules.config, doubts: rules.doubts };
    return { snapshot, ...(await fallBack(folder.dir, findings)) };
  } catch (error) {
    return fallBack(folder.dir, [CONFIG.fail(messageOf(error), forge.advice.repository)]);
  }
}
