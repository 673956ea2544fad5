import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { InvalidArgumentError, type Command } from 'commander';
import colors from 'picocolors';
import type { Answer } from '../../commands/shared/context.ts';
import { terminal } from '../../present/style.ts';
import type { OpenContext } from '../context.ts';
import { findWorkspace, type Workspace } from '../workspace.ts';

export const style = terminal(colors.isColorSupported);

export function say(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function print({ text, data, failed }: Answer, { json }: { json?: boolean } = {}): void {
  say(json ? JSON.stringify(data, null, 2) : text);
  if (failed) process.exitCode = 1;
}

export function subcommand(
  parent: Command,
  usage: string,
  description: string,
  example: string,
): Command {
  return parent
    .command(usage)
    .description(description)
    .addHelpText('after', `\nExample:\n  pullcord ${example}`);
}

export function folderOf(program: Command): string {
  return program.opts<{ directory: string }>().directory;
}

const OWN_FOLDERS = ['catalogs', 'policies', 'incidents', 'runbooks'];

function hasSettings(folder: string): boolean {
  return ['pullcord.yaml', 'pullcord.yml'].some((name) => existsSync(join(folder, name)));
}

/** The operations repository above, if `folder` is in one of Pullcord's own folders there. */
export function repositoryAround(folder: string): string | undefined {
  for (let inner = folder; inner !== dirname(inner); inner = dirname(inner)) {
    if (hasSettings(inner)) return undefined;
    if (OWN_FOLDERS.includes(basename(inner)) && hasSettings(dirname(inner))) return dirname(inner);
  }
  return undefined;
}

/** The folder that holds the rules, from there or from one of its own folders. */
export function rulesFolderOf(program: Command, dir = '.'): string {
  const folder = resolve(folderOf(program), dir);
  return repositoryAround(folder) ?? folder;
}

export function workspaceOf(program: Command): Promise<Workspace> {
  return findWorkspace(folderOf(program));
}

/** Imported when it is needed, so that `--help` and `validate` load no client. */
export async function contextOf(program: Command): Promise<OpenContext> {
  const { openContext: openDesk } = await import('../context.ts');
  return openDesk(await workspaceOf(program), style);
}

export function parsePort(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535)
    throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  return Number(text);
}
