import { z } from 'zod';
import type { NoAnswer } from '../../core/api/v1/usage.ts';
import { UserError } from '../../core/base/errors.ts';
import { count, truncate } from '../../core/base/text.ts';
import { toInstant } from '../../core/base/time.ts';
import { labelOf, modelFor, type ModelChoice } from '../../core/config/models.ts';
import { Mistake } from '../../core/evidence/offers.ts';
import { faultOf } from '../../core/reason/citations.ts';
import { redactAndCap } from '../../core/redact/redact.ts';
import { queriesSection, section } from '../../present/briefing.ts';
import { describeUsage } from '../../present/evidence.ts';
import { blocks, list, sentence, type Style } from '../../present/style.ts';
import { outputOf, outputText, resultText, type ToolOutput } from '../../present/tool-output.ts';
import { converse, type ToolRequest } from '../../stages/reason/model/loop.ts';
import { failureOf, metered, redactedLine } from '../../stages/reason/model/meter.ts';
import { callOf, describeTool, describeTools } from '../../stages/reason/model/offers.ts';
import { promptFor, systemPrompt } from '../../stages/reason/model/prompts.ts';
import { abstentionIn, readAs } from '../../stages/reason/model/reply.ts';
import type { Answer } from '../shared/context.ts';
import {
  readEnvironment,
  type EnvironmentView,
  type ReadOnlyContext,
} from '../shared/read-only-context.ts';
import { incidentsTool, RECORD_TOOLS, type RecordSource } from '../shared/record-tools.ts';
import { factsFor, type Cited } from './facts.ts';

/** Limit: A question to `ask` may have this many characters. */
const MAX_QUESTION = 1000;

const Statements = z.object({
  answer: z
    .array(z.object({ says: z.string().min(1), handle: z.string(), quote: z.string() }))
    .min(1)
    .max(12),
});

const FORMS = [
  '{"answer": [{"says": "ONE SENTENCE", "handle": "HANDLE", "quote": "WORDS"}, …]} ends it. The quote is a short piece of that observation, copied exactly, that shows the sentence to be true.',
  '{"abstain": "WHY"} ends it with no answer.',
];

interface Reply {
  statements: Cited[];
  /** How many statements were left out, for a citation that did not hold. */
  dropped: number;
  abstained?: string;
  /** Set when the model failed. */
  noAnswer?: NoAnswer;
}

function recordsOf(view: EnvironmentView): RecordSource {
  return { snapshot: view.snapshot, environment: () => view };
}

/** Any tool that a model may call, about a service or about the records. */
async function outputFor(view: EnvironmentView, request: ToolRequest): Promise<ToolOutput> {
  const recordTool = RECORD_TOOLS.find(({ name }) => name === request.tool);
  if (recordTool)
    return recordTool.read(recordsOf(view), readAs(recordTool.arguments, request.arguments));
  const { tool, args } = callOf(request, view.services, view.config);
  return outputOf(await view.toolsFor(args).call(tool, args));
}

/** Keeps the statements whose citation holds. */
function checked(reply: unknown, shown: Map<string, ToolOutput>): Reply {
  const abstained = abstentionIn(reply, 'answer')?.abstain;
  if (abstained !== undefined) return { statements: [], dropped: 0, abstained };
  const { answer } = readAs(Statements, reply);
  const results = new Map([...shown].map(([handle, output]) => [handle, resultText(output)]));
  const faults = answer.map(({ quote, handle }) => faultOf(quote, results.get(handle)));
  const statements = answer
    .filter((_statement, index) => faults[index] === undefined)
    .map((statement) => ({ ...statement, query: shown.get(statement.handle)?.query ?? '' }));
  if (statements.length === 0) throw new Mistake(faults[0]);
  return { statements, dropped: answer.length - statements.length };
}

async function askModel(
  question: string,
  choice: ModelChoice,
  view: EnvironmentView,
): Promise<Reply> {
  const { config, services, modelAccess } = view;
  const { models, mcp, read, clock } = modelAccess;
  const incidents = await incidentsTool.read(recordsOf(view), {});
  const shown = new Map([[incidents.handle, incidents]]);
  const names = services.map(({ name }) => name);
  const opening = blocks([
    `It is ${toInstant(clock.now())}.`,
    section('Services', names),
    queriesSection(config),
    `An observation, after its handle:\n${outputText(incidents)}`,
    `The question: ${question}`,
  ]);
  const end = (ending: unknown): Reply => checked(ending, shown);
  async function call(request: ToolRequest): Promise<string> {
    const output = await outputFor(view, request);
    shown.set(output.handle, output);
    return outputText(output);
  }
  const reply = await metered(modelAccess, async (meter) => {
    const model = await models.connect(choice);
    const system = systemPrompt(await promptFor('ask', read, models), FORMS, [
      ...(await meter.wait(describeTools(config, mcp))),
      ...RECORD_TOOLS.map(describeTool),
    ]);
    return converse({ model, system, opening, end, call }, { meter });
  });
  const kept = (text: string): Promise<string> => redactedLine(text, config.settings.redact);
  for (const statement of reply.statements) statement.says = await kept(statement.says);
  return { ...reply, abstained: reply.abstained && (await kept(reply.abstained)) };
}

function describeStatement({ says, quote, query }: Cited, style: Style): string {
  const quoted = quote === undefined ? '' : `\n  > ${style.text(truncate(quote, 240))}`;
  return `${style.text(sentence(says))}${quoted}\n  ${style.code(truncate(query, 240))}`;
}

/** Every statement cites what a tool returned. With no model to word an answer, it gives the facts. */
export async function ask(context: ReadOnlyContext, asked: string, style: Style): Promise<Answer> {
  if (asked.trim() === '' || asked.length > MAX_QUESTION)
    throw new UserError(
      `Ask a question of up to ${MAX_QUESTION} characters, such as "why is cart failing?"`,
    );
  const view = await readEnvironment(context);
  const { models, redact: patterns } = view.config.settings;
  const { value: question } = await redactAndCap(asked, patterns);
  const choice = modelFor(models, 'ask');

  const facts = async (noAnswer?: NoAnswer): Promise<Reply> => ({
    statements: await factsFor(question, view),
    dropped: 0,
    noAnswer,
  });
  const failed = async (error: unknown): Promise<Reply> => facts(await failureOf(error, patterns));
  const reply = choice ? askModel(question, choice, view).catch(failed) : facts();
  const { statements, dropped, abstained, noAnswer } = await reply;
  const model = choice && {
    name: labelOf(choice),
    used: view.modelAccess.account.used(),
    setback: noAnswer,
  };

  const unworded = noAnswer
    ? `The model gave no answer (${noAnswer.code}): ${style.text(sentence(noAnswer.reason))}`
    : !choice && 'No model is set under models: in pullcord.yaml.';
  const instead =
    statements.length > 0
      ? 'This is what the records and the tools show.'
      : 'The question names no service, and no incident or runbook bears on it. Name a service in it.';
  return {
    text: blocks([
      unworded && `${unworded} ${instead}`,
      abstained !== undefined && `The model has no answer: ${style.text(sentence(abstained))}`,
      list(statements.map((statement) => describeStatement(statement, style))),
      dropped > 0 && `Left out: ${count(dropped, 'statement')} whose citation did not hold.`,
      view.unlisted !== undefined && style.text(sentence(view.unlisted)),
      model && style.text(`${model.name}: ${describeUsage(model.used)}`),
    ]),
    data: { question, statements, dropped, abstained, model },
    failed: statements.length === 0,
  };
}
