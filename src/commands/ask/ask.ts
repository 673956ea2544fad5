import { z } from 'zod';
import { UserError } from '../../core/base/errors.ts';
import { truncate } from '../../core/base/text.ts';
import { toInstant } from '../../core/base/time.ts';
import { labelOf, modelFor, type ModelChoice } from '../../core/config/models.ts';
import { count } from '../../core/metrics/measure.ts';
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
import { readAs, readOrAbstain, type Read } from '../../stages/reason/model/reply.ts';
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
}

function recordsOf(view: EnvironmentView): RecordSource {
  return { snapshot: view.snapshot, environment: () => view };
}

/** Any tool that a model may call, about a service or about the records. */
async function outputFor(view: EnvironmentView, request: ToolRequest): Promise<Read<ToolOutput>> {
  const recordTool = RECORD_TOOLS.find(({ name }) => name === request.tool);
  if (recordTool) {
    const given = readAs(recordTool.arguments, request.arguments);
    return 'mistake' in given
      ? given
      : { value: await recordTool.read(recordsOf(view), given.value) };
  }
  const call = callOf(request, view.services, view.config);
  if ('mistake' in call) return call;
  const { tool, args } = call.value;
  return { value: outputOf(await view.toolsFor(args).call(tool, args)) };
}

function checked(reply: unknown, shown: Map<string, ToolOutput>): Read<Reply> {
  const read = readOrAbstain(Statements, 'answer', reply);
  if ('mistake' in read) return read;
  if ('abstain' in read.value)
    return { value: { statements: [], dropped: 0, abstained: read.value.abstain } };
  const { answer } = read.value;
  const results = new Map([...shown].map(([handle, output]) => [handle, resultText(output)]));
  const faults = answer.map((statement) => faultOf(statement, results));
  const statements = answer
    .filter((_statement, index) => faults[index] === undefined)
    .map((statement) => ({ ...statement, query: shown.get(statement.handle)?.query ?? '' }));
  return statements.length > 0
    ? { value: { statements, dropped: answer.length - statements.length } }
    : { mistake: faults[0] ?? '' };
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
  const reply = await metered(modelAccess, async (meter) =>
    converse(
      {
        model: await models.connect(choice),
        system: systemPrompt(await promptFor('ask', read, models), FORMS, [
          ...(await meter.wait(describeTools(config, mcp))),
          ...RECORD_TOOLS.map(describeTool),
        ]),
        opening: blocks([
          `It is ${toInstant(clock.now())}.`,
          section(
            'Services',
            services.map(({ name }) => name),
          ),
          queriesSection(config),
          `An observation, after its handle:\n${outputText(incidents)}`,
          `The question: ${question}`,
        ]),
        end: (ending) => checked(ending, shown),
        async call(request) {
          const output = await outputFor(view, request);
          if ('mistake' in output) return output;
          shown.set(output.value.handle, output.value);
          return { value: outputText(output.value) };
        },
      },
      { meter },
    ),
  );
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

  const reply =
    choice &&
    (await askModel(question, choice, view).catch((error: unknown) => failureOf(error, patterns)));
  const noAnswer = reply && 'code' in reply ? reply : undefined;
  const { statements, dropped, abstained }: Reply =
    reply && 'statements' in reply
      ? reply
      : { statements: await factsFor(question, view), dropped: 0 };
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
