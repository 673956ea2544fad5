import { resolve } from 'node:path';
import { Command } from 'commander';
import colors from 'picocolors';
import type { Answer } from '../../commands/shared/context.ts';
import { repositoryAround } from '../../commands/shared/options.ts';
import { decodingResults } from '../../core/evidence/results.ts';
import type { Workspace } from '../../ports/forge-definition.ts';
import { terminal } from '../../present/style.ts';

export const style = terminal(colors.isColorSupported);

export function say(text: string): void {
  process.stdout.write(`${text}\n`);
}

export async function confirm(message: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    say(`${message} Yes: there is no terminal to ask on.\n`);
    return true;
  }
  const prompts = await import('@clack/prompts');
  const answer = await prompts.confirm({ message });
  if (prompts.isCancel(answer)) process.exit(130);
  say('');
  return answer;
}

/** What all of Pullcord's commands share. Each imports its code when it runs, so that `--help` loads no client. */
export class Cli extends Command {
  override createCommand(name?: string): Cli {
    return new Cli(name);
  }

  add(usage: string, description: string, example: string): Cli {
    return this.command(usage)
      .description(description)
      .addHelpText('after', `\nExample:\n  pullcord ${example}`);
  }

  /** The action of a command that has `--json`. One that prints for itself gives no answer. */
  answers(run: (...args: never[]) => Promise<Answer | undefined>): this {
    return this.option('--json', 'print JSON').action(async (...args: unknown[]) => {
      const answer = await run(...(args as never[]));
      if (!answer) return;
      say(
        this.getOptionValue('json') ? JSON.stringify(answer.data, decodingResults, 2) : answer.text,
      );
      if (answer.warning) console.error(answer.warning);
      if (answer.failed) process.exitCode = 1;
    });
  }

  /** From the folder that `-C` names. */
  path(relative = '.'): string {
    return resolve(this.opts<{ directory: string }>().directory, relative);
  }

  /** The same, but `-` stays, and means standard input. */
  input(file: string): string {
    return file === '-' ? file : this.path(file);
  }

  /** The folder that holds the rules, from there or from one of its own folders. */
  rulesFolder(dir?: string): string {
    return repositoryAround(this.path(dir)) ?? this.path(dir);
  }

  async workspace(): Promise<Workspace> {
    return (await import('../workspace.ts')).findWorkspace(this.path());
  }
}
