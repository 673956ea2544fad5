import { resolve } from 'node:path';
import type { Command } from 'commander';
import colors from 'picocolors';
import type { Answer } from '../../commands/shared/context.ts';
import { repositoryAround } from '../../commands/shared/folder.ts';
import { decodingResults } from '../../core/evidence/results.ts';
import type { Workspace } from '../../ports/forge-definition.ts';
import { terminal } from '../../present/style.ts';
import type { TerminalContext } from '../context.ts';

export const style = terminal(colors.isColorSupported);

export function say(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function print({ text, data, failed }: Answer, { json }: { json?: boolean } = {}): void {
  say(json ? JSON.stringify(data, decodingResults, 2) : text);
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

/** The folder that holds the rules, from there or from one of its own folders. */
export function rulesFolderOf(program: Command, dir = '.'): string {
  const folder = resolve(folderOf(program), dir);
  return repositoryAround(folder) ?? folder;
}

export async function workspaceOf(program: Command): Promise<Workspace> {
  return (await import('../workspace.ts')).findWorkspace(folderOf(program));
}

/** Imported when it is needed, so that `--help` and `validate` load no client. */
export async function contextOf(program: Command): Promise<TerminalContext> {
  const { openContext } = await import('../context.ts');
  return openContext(await workspaceOf(program), style);
}
