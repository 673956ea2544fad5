import { Option } from 'commander';
import type { DiscoverOptions } from '../../commands/discover/discover.ts';
import { describeFindings } from '../../commands/doctor/link.ts';
import type { RbacOptions } from '../../commands/rbac.ts';
import { DEFAULT_PORT, parsePort, repositoryAround } from '../../commands/shared/options.ts';
import { UserError } from '../../core/base/errors.ts';
import { STAGES } from '../../stages/stages.ts';
import { forgeOf, FORGES } from '../forges.ts';
import type { RunOptions } from '../run.ts';
import { confirm, say, style, type Cli } from './command.ts';

/** The commands that set Pullcord up, and run it. */
export function addOperatingCommands(cli: Cli): void {
  cli
    .add(
      'demo',
      'See the whole loop on a simulated shop. Needs no key, cluster or network.',
      'demo --dir ./shop-ops',
    )
    .option('--dir <dir>', "leave a clone of the demo's repository here")
    .action(async ({ dir }: { dir?: string }) => {
      const { demo } = await import('../demo/demo.ts');
      const clone = dir === undefined ? undefined : cli.path(dir);
      await demo({ dir: clone, style, say: (text) => say(`${text}\n`), confirm });
    });

  const init = cli
    .add(
      'init [dir]',
      'Write a new operations repository, in an empty folder or a clone.',
      'init ops --owners @acme/sre',
    )
    .option('--owners <owners...>', 'who reviews changes to the rules, as @user or @org/team')
    .option('--solo', 'for one operator, whose merge is the approval')
    .action(async (dir: string | undefined, options: Record<string, unknown>) => {
      const folder = cli.path(dir);
      const around = repositoryAround(folder);
      if (around !== undefined)
        throw new UserError(
          `${folder} is part of the operations repository at ${around}. Choose another folder.`,
        );
      const forge = FORGES.find(({ name }) => options[name]) ?? FORGES[0];
      const currentContext = async (): Promise<string | undefined> =>
        (await import('../../adapters/kubernetes/kubeconfig.ts')).currentContext();
      say(await forge.init.run(folder, { ...options, currentContext }));
    });
  // The options of two forges cannot be mixed.
  const earlier: string[] = [];
  for (const { options } of FORGES.map((forge) => forge.init)) {
    for (const option of options) init.addOption(option.conflicts(earlier));
    earlier.push(...options.map((option) => option.attributeName()));
  }

  cli
    .add(
      'validate [dir]',
      'Report every mistake in the settings, catalog and policy.',
      'validate ops',
    )
    .answers(async (dir?: string) => {
      const { describeValidity, validate } = await import('../../commands/validate.ts');
      return describeValidity(await validate(cli.rulesFolder(dir)));
    });

  cli
    .add('run', 'Take alerts, propose fixes, and run what is merged.', 'run --host 0.0.0.0')
    .option('-e, --environment <name>', 'which environment to serve, when there are several')
    .option('--host <address>', 'where to listen for webhooks', '127.0.0.1')
    .option('--port <number>', 'the port for webhooks', parsePort, DEFAULT_PORT)
    .addOption(
      new Option(
        '--only <stages...>',
        'run only these stages, and leave the rest to another process',
      ).choices(STAGES),
    )
    .option('--lease', 'share the work with other replicas, through a Lease in the cluster')
    .action(async (options: RunOptions) => {
      await (await import('../run.ts')).run(await cli.workspace(), options);
    });

  const setups = cli.add(
    'setup',
    'Connect the operations repository to a forge.',
    `setup ${FORGES[0].name}`,
  );
  for (const { name, title, setup } of FORGES) {
    if (!setup) continue;
    const command = setups.add(name, setup.description, setup.example);
    for (const option of setup.options) command.addOption(option);
    command.answers(async (options: { json?: boolean }) => {
      const workspace = await cli.workspace();
      const found = forgeOf(workspace);
      if (found.name !== name)
        throw new UserError(
          `origin is ${found.hosted ? `on ${found.title}` : 'a folder'}, not a repository on ${title}. Change it with git remote set-url origin URL, and push.`,
        );
      const progress = options.json ? console.error : say;
      const findings = await setup.run(workspace, { ...options, say: progress });
      return describeFindings(findings, style, ' Next: pullcord doctor');
    });
  }

  cli
    .add(
      'doctor',
      'Check every link from an alert to a fix, and name the fix for each fault. Changes nothing.',
      'doctor --environment production',
    )
    .option('-e, --environment <name>', 'check only this environment')
    .answers(async ({ environment }: { environment?: string }) => {
      const { doctor } = await import('../doctor.ts');
      return describeFindings(await doctor(await cli.workspace(), environment), style);
    });

  cli
    .add(
      'discover',
      'Draft the service catalog from a cluster, or from manifests. It only ever adds.',
      'discover --from ../shop/manifests',
    )
    .option('--from <paths...>', 'read manifests: files, folders, or - for standard input')
    .option(
      '-n, --namespace <name>',
      'read only this one (repeatable); with --from, that of manifests which name none',
      (name, earlier: string[] | undefined) => [...(earlier ?? []), name],
    )
    .addOption(
      new Option(
        '--context <name>',
        "the kubeconfig context (default: the environment's)",
      ).conflicts('from'),
    )
    .option('-e, --environment <name>', 'which environment this is, when there are several')
    .option('--dry-run', 'say what would be added, and write nothing')
    .answers(async (options: DiscoverOptions) => {
      const { discover } = await import('../../commands/discover/discover.ts');
      return discover({
        ...options,
        from: options.from?.map((file) => cli.input(file)),
        dir: cli.rulesFolder(),
        now: Date.now(),
        surveyCluster: async (where) =>
          (await import('../../adapters/kubernetes/survey.ts')).surveyCluster(where),
      });
    });

  cli
    .add('graph [service]', 'Show what calls what, or what depends on one service.', 'graph cart')
    .answers(async (service: string | undefined, { mermaid }: { mermaid?: boolean }) => {
      const { graph } = await import('../../commands/graph.ts');
      const { describeGraph, drawGraph } = await import('../../present/graph.ts');
      const view = await graph(cli.rulesFolder(), service);
      return { text: mermaid ? drawGraph(view) : describeGraph(view, style), data: view };
    })
    .addOption(new Option('--mermaid', 'print a Mermaid flowchart').conflicts('json'));

  cli
    .add(
      'rbac [dir]',
      'Print the least rights that the catalog and settings need, as roles and bindings.',
      'rbac --account pullcord/pullcord --lease | kubectl apply -f -',
    )
    .option('-e, --environment <name>', 'which environment, when there are several')
    .addOption(
      new Option('--only <stages...>', 'for a process that runs only these').choices(STAGES),
    )
    .option('--lease', 'for replicas that share a Lease')
    .option(
      '--account <NAMESPACE/NAME>',
      'the service account (default: pullcord-ENVIRONMENT, in the control namespace)',
    )
    .addOption(new Option('--values', 'print values for the Helm chart').conflicts('account'))
    .answers(async (dir: string | undefined, options: RbacOptions) => {
      const { rbac } = await import('../../commands/rbac.ts');
      const { validate } = await import('../../commands/validate.ts');
      return rbac(await validate(cli.rulesFolder(dir)), options);
    });

  cli
    .add(
      'upgrade [dir]',
      "Offer this version's new starter actions and failure classes, as a diff. What you edited stays.",
      'upgrade ops --write',
    )
    .option('--write', 'make the change in the working folder')
    .answers(async (dir: string | undefined, options: { write?: boolean }) =>
      (await import('../../commands/upgrade.ts')).upgrade(cli.rulesFolder(dir), options),
    );

  cli
    .add(
      'schemas [dir]',
      'Write the JSON Schemas that editors complete the config from. Run it after an upgrade.',
      'schemas ops',
    )
    .answers(async (dir?: string) =>
      (await import('../../commands/schemas.ts')).refreshSchemas(cli.rulesFolder(dir)),
    );
}
