import { TASKS } from '../../core/config/models.ts';
import type { Finding } from '../../present/findings.ts';
import { documentsOf, promptName } from '../../store/documents.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { CONFIG } from './files.ts';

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
