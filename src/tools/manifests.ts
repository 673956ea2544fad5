import type { ToolArguments } from '../core/api/v1/observation.ts';
import type { Plan } from '../core/api/v1/step.ts';
import { same } from '../core/base/json.ts';
import type { Texts } from '../core/edit/manifests/apply.ts';
import { planInGit } from '../core/edit/manifests/plan.ts';
import { redactAndCap } from '../core/redact/redact-and-cap.ts';
import type { ManifestBranch, ManifestReader } from '../ports/manifest-reader.ts';
import { MODE, TooLarge } from '../ports/repository.ts';
import { entryAt, filesIn } from '../store/git/tree.ts';

const MAX_FILES = 2000;
const MAX_BYTES = 32 * 1024 * 1024;

export async function readSource(
  manifests: ManifestReader,
  { repository, branch, path }: ManifestBranch & { path: string },
): Promise<Texts> {
  const { git, commit } = await manifests.read({ repository, branch });
  const { tree } = await git.readCommit(commit);
  const entry = path === '' ? { mode: MODE.folder, oid: tree } : await entryAt(git, tree, path);
  let room = MAX_BYTES;
  // No file is passed over for its size, since it may be the one that has the last word.
  async function read(oid: string): Promise<string> {
    const text = await git.readBlob(oid, MAX_BYTES).catch((error: unknown) => {
      if (!(error instanceof TooLarge)) throw error;
    });
    if (text !== undefined && (room -= text.length) >= 0) return text;
    throw new Error(`${path} holds more than 32 MiB of manifests; name the service's own folder`);
  }

  if (entry?.mode === MODE.file) return new Map([[path, await read(entry.oid)]]);
  if (entry?.mode !== MODE.folder) return new Map();
  const files = [...(await filesIn(git, entry.oid))].filter(
    ([name, { plain }]) => plain && /(\.ya?ml|\.json|(^|\/)Kustomization)$/.test(name),
  );
  if (files.length > MAX_FILES)
    throw new Error(
      `${path} holds more than ${MAX_FILES} manifests; name the service's own folder`,
    );
  const texts = new Map<string, string>();
  for (const [name, { oid }] of files)
    texts.set(path === '' ? name : `${path}/${name}`, await read(oid));
  return texts;
}

export async function planChanges(
  manifests: ManifestReader,
  plan: NonNullable<ToolArguments['plan']>,
  patterns: string[],
): Promise<Plan> {
  const planned = planInGit(await readSource(manifests, plan), plan, plan.changes);
  // Redacting a plan would have the reconciler write "[redacted]" into the manifests.
  const intact =
    'cannot' in planned || same((await redactAndCap(planned, patterns)).value, planned);
  return intact
    ? planned
    : { cannot: 'the lines to change are too long to keep, or may hold a secret' };
}
