import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { decodeRecord, encodeRecord } from '../../core/api/v1/codec.ts';
import { Target } from '../../core/api/v1/diagnosis.ts';
import { Instant } from '../../core/api/v1/fields.ts';
import { ServiceRef, Signal } from '../../core/api/v1/incident.ts';
import { Observation } from '../../core/api/v1/observation.ts';
import { ModelUse } from '../../core/api/v1/usage.ts';
import { messageOf, UserError } from '../../core/base/errors.ts';
import type { Config } from '../../core/config/config.ts';
import { loadConfig } from '../../core/config/load.ts';
import { formatProblems } from '../../present/problems.ts';
import { writeWhole } from '../../runtime/disk/write-whole.ts';
import { Opinion } from '../../stages/reason/model/consult.ts';
import { configFilesIn, readConfig } from '../../store/rules/files.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { readChunks } from '../shared/input.ts';

const KIND = 'pullcord-investigation';
const MAX_BYTES = 8 * 1024 * 1024;

const SavedCause = z.strictObject({
  service: ServiceRef,
  target: Target,
  failureClass: z.string(),
  change: z.strictObject({ state: z.string(), at: Instant, lastAt: Instant }).optional(),
});

/** All that an investigation took in, and none of what it concluded. */
const SavedInvestigation = z.strictObject({
  kind: z.literal(KIND),
  question: z.strictObject({
    environment: z.string(),
    service: ServiceRef,
    signals: z.array(z.object(Signal.shape)),
    tried: z.array(
      z.strictObject({
        action: z.string(),
        service: ServiceRef,
        cause: SavedCause.optional(),
        at: Instant.optional(),
      }),
    ),
    guilty: z
      .array(z.strictObject({ change: z.string(), at: Instant, until: Instant.optional() }))
      .optional(),
    endedAlerts: z
      .array(z.strictObject({ service: z.string(), at: Instant, until: Instant }))
      .optional(),
  }),
  observations: z.array(Observation),
  opinion: Opinion.optional(),
  model: ModelUse.optional(),
  /** The config files, by path. */
  files: z.record(z.string(), z.string()),
});
type Inputs = Omit<z.infer<typeof SavedInvestigation>, 'kind' | 'files'>;

/** Replaces an earlier investigation, and nothing else. */
export async function checkReplaceable(path: string): Promise<void> {
  const text = await readFile(path, 'utf8').catch(() => '');
  if (text !== '' && !text.slice(0, 100).includes(`kind: ${KIND}`))
    throw new UserError(`${path} exists, and is not a saved investigation. Name another file.`);
}

export async function save(path: string, snapshot: Snapshot, inputs: Inputs): Promise<void> {
  const { git } = snapshot;
  const { texts } = await readConfig(git, await configFilesIn(git, await snapshot.tree()));
  const files = Object.fromEntries(texts);
  const text = encodeRecord(SavedInvestigation, { kind: KIND, ...inputs, files });
  await writeWhole(path, text, { mode: 0o600 }).catch((error: unknown) => {
    throw new UserError(
      `Cannot write ${path}: ${(error as NodeJS.ErrnoException).code ?? messageOf(error)}.`,
    );
  });
}

export async function load(path: string): Promise<Inputs & { config: Config }> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of readChunks(path)) {
    if ((size += chunk.length) > MAX_BYTES) throw new UserError(`${path} is larger than 8 MiB.`);
    chunks.push(chunk);
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  if (!text.includes(KIND))
    throw new UserError(`${path} is not UTF-8 text that pullcord diagnose --save wrote.`);
  const saved = decodeRecord(SavedInvestigation, path, text);
  const rules = loadConfig(new Map(Object.entries(saved.files)));
  if (rules.ok) return { ...saved, config: rules.config };
  throw new UserError(
    `The config saved in ${path} is not valid:\n${formatProblems(rules.problems)}`,
  );
}
