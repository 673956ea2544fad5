import { z } from 'zod';
import type { Config } from '../../core/config/config.ts';
import { labelOf, modelFor, TASKS, type ModelChoice } from '../../core/config/models.ts';
import type { Finding } from '../../present/findings.ts';
import type { ModelAccess } from '../../stages/reason/model/consult.ts';
import { singleAccount } from '../../stages/reason/model/ledger.ts';
import { converse } from '../../stages/reason/model/loop.ts';
import { failureOf, metered } from '../../stages/reason/model/meter.ts';
import { promptFor } from '../../stages/reason/model/prompts.ts';
import { readAs } from '../../stages/reason/model/reply.ts';
import { link } from './link.ts';

const REASONER = link('reasoner');

const Ready = z.object({ ready: z.literal(true) });

export type ReasonerPorts = Omit<ModelAccess, 'account'>;

/** A token each. They overflow the small context that a local server may have by default. */
const FILLER = ' and'.repeat(5000);

/** One request, which holds no evidence. */
async function checkModel(
  choice: ModelChoice,
  { models, clock }: ReasonerPorts,
  { settings }: Config,
): Promise<Finding> {
  try {
    const account = await singleAccount(clock, settings.models.limits);
    const conversation = {
      model: await models.connect(choice),
      system: 'Each reply of yours is exactly one JSON object.',
      opening: `Ignore this filler:${FILLER}\n\nReply with {"ready": true}`,
      end: (reply: unknown) => readAs(Ready, reply),
    };
    await metered({ account, clock }, (meter) => converse(conversation, { meter }));
    return REASONER.ok(`${labelOf(choice)} answers in JSON.`);
  } catch (error) {
    return REASONER.fail(
      `${labelOf(choice)}: ${(await failureOf(error, settings.redact)).reason}`,
      "Check the model's name, key, address and quota. Until then, the built-in reasoner works alone.",
    );
  }
}

async function checkServer(
  server: string,
  listed: string[],
  { mcp }: ReasonerPorts,
): Promise<Finding> {
  try {
    const served = (await mcp?.list(server)) ?? [];
    const missing = listed.filter((tool) => !served.some(({ name }) => name === tool));
    return missing.length === 0
      ? REASONER.ok(`The MCP server ${server} has each listed tool. None was called.`)
      : REASONER.fail(
          `The MCP server ${server} has no ${missing.join(', ')}.`,
          'Correct its readOnlyTools.',
        );
  } catch (error) {
    return REASONER.fail(
      `The MCP server ${server}: ${(await failureOf(error, [])).reason}`,
      'Check its address and token.',
    );
  }
}

export async function checkReasoner(config: Config, ports: ReasonerPorts): Promise<Finding[]> {
  const { models: settings, mcpServers } = config.settings;
  const tasks = TASKS.filter((task) => modelFor(settings, task));
  const choices = new Map(
    TASKS.flatMap((task) => settings[task] ?? []).map((choice) => [labelOf(choice), choice]),
  );
  const servers = Object.entries(mcpServers);
  const findings = await Promise.all([
    ...[...choices.values()].map((choice) => checkModel(choice, ports, config)),
    ...tasks.map((task) =>
      REASONER.guard('Change the file on the default branch.', () =>
        promptFor(task, ports.read, ports.models).then(() => []),
      ),
    ),
    ...servers.map(([server, { readOnlyTools }]) => checkServer(server, readOnlyTools, ports)),
  ]);
  if (!settings.diagnose)
    findings.unshift(REASONER.ok('The built-in one is in use. It needs no model and no key.'));
  if (tasks.length === 0 && servers.length > 0)
    findings.push(
      REASONER.warn(
        'Only a model calls the tools of MCP servers, and none is set.',
        'Name one under models.',
      ),
    );
  return findings.flat();
}
