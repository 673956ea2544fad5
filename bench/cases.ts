import { readFile } from 'node:fs/promises';
import { z } from 'zod';
import { PACKAGE_ROOT } from '../src/commands/package.ts';
import { readConfigFiles } from '../src/commands/validate.ts';
import { messageOf, UserError } from '../src/core/base/errors.ts';
import type { Config } from '../src/core/config/config.ts';
import { loadConfig } from '../src/core/config/load.ts';
import { conjectureOf, resolveHandle } from '../src/core/reason/gate.ts';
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
    .flatMap((hypothesis) => conjectureOf(hypothesis).handles)
    .some((handle) => !resolveHandle(handle, observations));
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
