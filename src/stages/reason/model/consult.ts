import { z } from 'zod';
import type { Hypothesis } from '../../../core/api/v1/diagnosis.ts';
import { NoAnswer, type ModelUse, type Usage } from '../../../core/api/v1/usage.ts';
import { labelOf, type ModelChoice, type ModelSettings } from '../../../core/config/models.ts';
import { toolNamed, type Call } from '../../../core/evidence/list.ts';
import { Candidate, causeName, gate, Refinement } from '../../../core/reason/gate.ts';
import type { Investigation } from '../../../core/reason/investigation.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { McpClient } from '../../../ports/mcp.ts';
import type { Models } from '../../../ports/model.ts';
import { briefing, checkBriefing } from '../../../present/briefing.ts';
import { outputOf, outputText } from '../../../present/tool-output.ts';
import type { RefinerInput } from '../reasoner.ts';
import type { Account } from './ledger.ts';
import { converse, type Supervision } from './loop.ts';
import { failureOf, metered, redactedLine } from './meter.ts';
import { callOf, describeTools } from './offers.ts';
import { promptFor, systemPrompt, type ReadFile } from './prompts.ts';
import { abstentionIn, readAs } from './reply.ts';

const Causes = z.object({
  causes: z.array(Candidate).min(1).max(6),
  action: z.string().max(100).nullish(),
});
const Check = z.object({ supported: z.boolean(), reason: z.string().default('') });

const DIAGNOSE_FORMS = [
  '{"causes": [{"failureClass": "NAME", "service": "NAME", "handles": ["HANDLE", …], "confidence": 0.8}], "action": "NAME"} ends it, with the likeliest cause first. Cite every observation that shows it, by its exact handle. The action and the confidence are optional.',
  '{"abstain": "WHY"} ends it with no cause.',
];
const CHECK_FORMS = ['{"supported": true}', '{"supported": false, "reason": "WHY"}'];

/** Only what a model may ask for is made again. */
const ModelCall = z
  .object({ tool: z.string(), args: z.unknown() })
  .refine(({ tool: name, args }) => {
    const tool = toolNamed(name);
    return (tool?.offered ?? name === 'mcp') && tool?.arguments.safeParse(args).success;
  }) as z.ZodType<Call, Call>;

/** All that came of asking a model. It can be put through the gate again, on fresh evidence, at no cost. */
export const Opinion = z.object({
  calls: z.array(ModelCall),
  refinement: Refinement.optional(),
  /** The cause that the second pass upheld. */
  upheld: z.string().optional(),
  remark: z.string().optional(),
  /** Why there was no answer, under the name that a diagnosis stores it by. */
  setback: NoAnswer.optional(),
});
export type Opinion = z.infer<typeof Opinion>;

export interface ModelAccess {
  models: Models;
  mcp?: McpClient;
  /** Reads a file of the operations repository. */
  read: ReadFile;
  account: Account;
  clock: Clock;
  stop?: AbortSignal;
  trace?: Supervision['trace'];
}

/** The cause that the diagnosis would name, given these candidates. */
function causeWith(investigation: Investigation, { claims }: Refinement): Hypothesis | undefined {
  const { hypotheses, abstention } = gate(investigation, claims);
  return abstention ? undefined : hypotheses[0];
}

async function askModel(
  { tools, investigation, ranking }: RefinerInput,
  choice: ModelChoice,
  { models, mcp, read, stop }: ModelAccess,
  supervision: Supervision,
): Promise<Opinion> {
  const { config } = investigation;
  const { models: settings, redact: patterns } = config.settings;
  const model = await models.connect(choice);
  const checker = settings.check && {
    model: await models.connect(settings.check),
    system: systemPrompt(await promptFor('check', read, models), CHECK_FORMS),
  };
  const offered = await supervision.meter.wait(describeTools(config, mcp, stop));
  const calls: Call[] = [];
  const ending = await converse(
    {
      model,
      system: systemPrompt(await promptFor('diagnose', read, models), DIAGNOSE_FORMS, offered),
      opening: briefing(investigation, ranking),
      end: (reply) => abstentionIn(reply, 'causes') ?? readAs(Causes, reply),
      spare: checker ? 1 : 0,
      async call(request) {
        const call = callOf(request, investigation.suspects, config);
        calls.push(call);
        return outputText(outputOf(await tools.call(call.tool, call.args)));
      },
    },
    supervision,
  );
  const noCause = async (why: string): Promise<Opinion> => ({
    calls,
    refinement: { claims: [] },
    remark: await redactedLine(why, patterns),
  });
  if ('abstain' in ending) return noCause(ending.abstain);

  const refinement = { claims: ending.causes, action: ending.action ?? undefined };
  const cause = checker && causeWith(investigation, refinement);
  if (!checker || !cause) return { calls, refinement };
  const opening = checkBriefing(cause, investigation);
  const end = (reply: unknown): z.infer<typeof Check> => readAs(Check, reply);
  const { supported, reason } = await converse({ ...checker, opening, end }, supervision);
  if (supported) return { calls, refinement, upheld: causeName(cause) };
  return noCause(`the second pass does not uphold ${causeName(cause)}. ${reason}`);
}

/** Asks the model. It throws only when Pullcord is stopping: any other failure is recorded as why there was no answer. */
export async function consult(
  input: RefinerInput,
  choice: ModelChoice,
  access: ModelAccess,
): Promise<Opinion> {
  const { trace } = access;
  try {
    return await metered(access, (meter) => askModel(input, choice, access, { meter, trace }));
  } catch (error) {
    access.stop?.throwIfAborted();
    const { redact } = input.investigation.config.settings;
    return { calls: [], setback: await failureOf(error, redact) };
  }
}

/** Holds an earlier opinion against the evidence as it is now. */
export async function revisit(
  { tools, investigation }: RefinerInput,
  opinion: Opinion,
): Promise<Opinion> {
  for (const { tool, args } of opinion.calls) await tools.call(tool, args);
  const cause = opinion.refinement && causeWith(investigation, opinion.refinement);
  const { check } = investigation.config.settings.models;
  if (!cause || !check || causeName(cause) === opinion.upheld) return opinion;
  const reason = `the second pass has not seen ${causeName(cause)}`;
  return { calls: [], setback: { code: 'unavailable', reason } };
}

export function useOf(
  { diagnose, check }: ModelSettings,
  opinion: Opinion | undefined,
  used: Usage,
): ModelUse | undefined {
  if (!diagnose || !opinion) return undefined;
  const { upheld, setback, remark } = opinion;
  const checkedBy = check && upheld !== undefined ? labelOf(check) : undefined;
  return { name: labelOf(diagnose), checkedBy, used, setback, remark };
}
