import type { Command } from 'commander';
import { anyFailed } from '../../commands/doctor/link.ts';
import { UserError } from '../../core/base/errors.ts';
import { formatFindings, summariseFindings, type Finding } from '../../present/findings.ts';
import { forgeOf, FORGES } from '../forges.ts';
import { print, say, style, subcommand, workspaceOf } from './shared.ts';

function report(findings: Finding[], options: { json?: boolean }, next = ''): void {
  const failed = anyFailed(findings);
  const text = `${formatFindings(findings, style)}\n\n${summariseFindings(findings)}${failed ? '' : next}`;
  print({ text, data: { ok: !failed, findings }, failed }, options);
}

export function addSetupCommands(program: Command): void {
  const parent = subcommand(
    program,
    'setup',
    'Connect the operations repository to a forge.',
    `setup ${FORGES[0].name}`,
  );
  for (const forge of FORGES) {
    const { setup } = forge;
    if (!setup) continue;
    const command = subcommand(parent, forge.name, setup.description, setup.example);
    for (const option of setup.options) command.addOption(option);
    command.option('--json', 'print JSON').action(async (options: { json?: boolean }) => {
      const workspace = await workspaceOf(program);
      const found = forgeOf(workspace);
      if (found !== forge)
        throw new UserError(
          `origin is ${found.hosted ? `on ${found.title}` : 'a folder'}, not a repository on ${forge.title}. Change it with git remote set-url origin URL, and push.`,
        );
      const progress = options.json ? console.error : say;
      report(
        await setup.run(workspace, { ...options, say: progress }),
        options,
        ' Next: pullcord doctor',
      );
    });
  }

  subcommand(
    program,
    'doctor',
    'Check every link from an alert to a fix, and name the fix for each fault. Changes nothing.',
    'doctor --environment production',
  )
    .option('-e, --environment <name>', 'check only this environment')
    .option('--json', 'print JSON')
    .action(async (options: { environment?: string; json?: boolean }) => {
      const workspace = await workspaceOf(program);
      const { doctor } = await import('../doctor.ts');
      report(await doctor(workspace, options.environment), options);
    });
}
