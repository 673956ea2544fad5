import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { PACKAGE_ROOT } from '../src/commands/package.ts';
import { readConfigFiles } from '../src/commands/validate.ts';
import { messageOf, UserError } from '../src/core/base/errors.ts';
import type { Time } from '../src/core/base/time.ts';
import type { Config } from '../src/core/config/config.ts';
import { loadConfig } from '../src/core/config/load.ts';
import {
  toolNamed,
  type ToolArguments,
  type ToolData,
  type ToolName,
} from '../src/core/evidence/list.ts';
import { observationOf, storedResult, type Tools } from '../src/core/evidence/observe.ts';
import type { Cut } from '../src/core/evidence/readers.ts';
import { candidateOf, resolveHandle } from '../src/core/reason/gate.ts';
import type { Answer } from '../src/stages/reason/reasoner.ts';

export const ENVIRONMENT = 'production';

/** The catalog that `pullcord init` gives a new user. */
export async function starterConfig(): Promise<Config> {
  const loaded = loadConfig(await readConfigFiles(PACKAGE_ROOT));
  if (!loaded.ok) throw new UserError('The starter catalog is not valid. Run pullcord validate.');
  return loaded.config;
}

export async function readText(path: string): Promise<string> {
  try {
    return new TextDecoder().decode(await readFile(path));
  } catch (error) {
    throw new UserError(`${path} cannot be read: ${messageOf(error)}`);
  }
}

export async function readJson<S extends z.ZodType>(schema: S, path: string): Promise<z.output<S>> {
  const text = await readText(path);
  try {
    return schema.parse(JSON.parse(text));
  } catch (error) {
    const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new UserError(`${path} is not a case: ${why}`);
  }
}

/** Whether any hypothesis cites something that no tool returned. */
export function fabricates({ hypotheses, observations }: Answer): boolean {
  return hypotheses
    .flatMap((hypothesis) => candidateOf(hypothesis).handles)
    .some((handle) => !resolveHandle(handle, observations));
}

type Recordings = {
  [Name in ToolName]?: (
    args: ToolArguments<Name>,
    cut: Cut,
  ) => ToolData<Name> | undefined | Promise<ToolData<Name> | undefined>;
};

/** The tools, reading a data set in place of a cluster. One with no recording finds nothing. */
export function recordedTools(recordings: Recordings, at: Time): Tools {
  return {
    async call(tool, args) {
      const result = await storedResult(toolNamed(tool), (cut) => recordings[tool]?.(args, cut));
      return observationOf(tool, args, { at, result });
    },
  };
}

export interface Score {
  top1: boolean;
  top3: boolean;
  abstained: boolean;
  fabricated: boolean;
}

export function countsOf(scores: Score[]): Record<keyof Score | 'cases', number> {
  const total = (key: keyof Score): number => scores.filter((score) => score[key]).length;
  return {
    cases: scores.length,
    top1: total('top1'),
    top3: total('top3'),
    abstained: total('abstained'),
    fabricated: total('fabricated'),
  };
}
