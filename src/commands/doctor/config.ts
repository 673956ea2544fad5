import type { LoadedConfig } from '../../core/config/config.ts';
import { TASKS } from '../../core/config/models.ts';
import { count } from '../../core/metrics/measure.ts';
import type { Finding } from '../../present/findings.ts';
import { waitingNote } from '../../present/rules.ts';
import { documentsOf, promptName } from '../../store/documents.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { link } from './link.ts';

export const CONFIG = link('config');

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
