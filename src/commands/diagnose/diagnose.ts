import type { Observation } from '../../core/api/v1/observation.ts';
import { reasonerOf, type ModelUse } from '../../core/api/v1/usage.ts';
import { UserError } from '../../core/base/errors.ts';
import { truncate } from '../../core/base/text.ts';
import { observationOf, type Tools } from '../../core/evidence/observe.ts';
import { abstained } from '../../core/incident/cause.ts';
import { causeName } from '../../core/reason/gate.ts';
import { describeByHand } from '../../present/by-hand.ts';
import { causeSentence } from '../../present/cause.ts';
import { evidenceBlocks } from '../../present/evidence.ts';
import { blocks, sentence, type Style } from '../../present/style.ts';
import { outputOf, resultText } from '../../present/tool-output.ts';
import type { Question } from '../../stages/reason/investigate.ts';
import { consult, revisit, useOf, type Opinion } from '../../stages/reason/model/consult.ts';
import { diagnose, type Answer as Found, type Refiner } from '../../stages/reason/reasoner.ts';
import type { Answer } from '../shared/context.ts';
import { findService, readEnvironment, type ReadOnlyContext } from '../shared/read-only-context.ts';
import { checkReplaceable, load, save } from './investigation-file.ts';

export interface DiagnoseOptions {
  showTrace?: boolean;
  save?: string;
  /** False leaves the model out, whatever the settings say. */
  model?: boolean;
}

type Step = { call: Observation } | { reply: string } | { refused: string };

function traced(tools: Tools, trace: Step[]): Tools {
  return {
    async call(tool, args) {
      const call = await tools.call(tool, args);
      trace.push({ call });
      return call;
    },
  };
}

function describeStep(step: Step, style: Style): string {
  if ('reply' in step) return `${style.strong('model')} ${style.text(step.reply)}`;
  if ('refused' in step) return `  Refused: ${style.text(truncate(step.refused, 300))}`;
  const { handle, query } = step.call;
  const result = truncate(resultText(outputOf(step.call)), 200);
  return `${style.strong(handle)}\n  ${style.code(query)}\n  ${style.text(result)}`;
}

function headline(found: Found, style: Style): string {
  const { choice, declined } = found;
  const [best] = found.hypotheses;
  const why = style.text(sentence(declined?.reason ?? ''));
  if (!best || abstained(found)) return `No cause is named: ${why}`;
  const what = causeSentence(found);
  const cause = `${what === undefined ? '' : `${style.text(what)}\n`}Likely cause: ${style.strong(causeName(best))}, confidence ${best.confidence}`;
  if (!choice) return `${cause}\nNo action is chosen: ${why}`;
  const settings = Object.entries(choice.parameters).map(([name, value]) => ` ${name}=${value}`);
  return `${cause}\nThe action that fits: ${style.strong(choice.action + settings.join(''))}`;
}

function answerOf(
  { environment, service }: Question,
  found: Found,
  { model, trace }: { model?: ModelUse; trace?: Step[] },
  style: Style,
): Answer {
  const diagnosis = { reasoner: reasonerOf(model), model, ...found };
  return {
    text: blocks([
      trace &&
        `${style.heading('Trace')}\n${trace.map((step) => describeStep(step, style)).join('\n')}`,
      `${style.strong(service.name)} in ${style.text(environment)}\n${headline(found, style)}`,
      describeByHand(found, style),
      ...evidenceBlocks(diagnosis, style),
      'Nothing was changed.',
    ]),
    data: { environment, service, ...diagnosis, trace },
    // Declining is an answer. Not having been able to look is not.
    failed: found.declined?.code === 'source-failed',
  };
}

/** Runs the investigation that an incident on this service would get. */
export async function diagnoseNow(
  context: ReadOnlyContext,
  name: string,
  options: DiagnoseOptions,
  style: Style,
): Promise<Answer> {
  if (options.save !== undefined) await checkReplaceable(options.save);
  const view = await readEnvironment(context);
  const { config, snapshot } = view;
  const question = view.questionAbout(findService(view, name));

  const trace: Step[] = [];
  const access = { ...view.modelAccess, trace: (step: Step) => void trace.push(step) };
  const choice = options.model === false ? undefined : config.settings.models.diagnose;
  let opinion: Opinion | undefined;
  const refiner: Refiner | undefined =
    choice && (async (input) => (opinion = await consult(input, choice, access)).refinement);
  const tools = traced(view.toolsFor(question.service.workload), trace);
  const found = await diagnose(tools, question, config, refiner);

  const model = useOf(config.settings.models, opinion, access.account.used());
  const { observations } = found;
  if (options.save !== undefined)
    await save(options.save, snapshot, { question, observations, opinion, model });
  return answerOf(question, found, { model, trace: options.showTrace ? trace : undefined }, style);
}

function savedTools(observations: Observation[]): Tools {
  const result = {
    status: 'failed',
    error: 'the saved investigation did not make this call',
  } as const;
  return {
    call(tool, args) {
      const missing = observationOf(tool, args, { at: observations[0]?.at ?? 0, result });
      return Promise.resolve(
        observations.find(({ handle }) => handle === missing.handle) ?? missing,
      );
    },
  };
}

/** Ranks, gates and chooses again from a saved file alone. What the model said is one of its inputs. */
export async function replay(
  path: string,
  name: string | undefined,
  options: DiagnoseOptions,
  style: Style,
): Promise<Answer> {
  const saved = await load(path);
  const { question } = saved;
  if (name !== undefined && name !== question.service.name)
    throw new UserError(`${path} is about ${question.service.name}, not ${name}.`);
  const { opinion, model } = options.model === false ? {} : saved;
  const trace: Step[] = [];
  const refiner: Refiner | undefined =
    opinion &&
    (async (input) => {
      const { refinement } = await revisit(input, opinion);
      if (refinement) trace.push({ reply: JSON.stringify(refinement) });
      return refinement;
    });
  const tools = traced(savedTools(saved.observations), trace);
  const found = await diagnose(tools, question, saved.config, refiner);
  return answerOf(question, found, { model, trace: options.showTrace ? trace : undefined }, style);
}
