import type { Diagnosis } from '../../core/api/v1/diagnosis.ts';
import type { Config } from '../../core/config/config.ts';
import { observationOf, type Tools } from '../../core/evidence/observe.ts';
import { findCall } from '../../core/evidence/results.ts';
import { concludeAsAsked } from '../../core/reason/asked.ts';
import { conclude } from '../../core/reason/choose.ts';
import { gate, type Ranking, type Refinement } from '../../core/reason/gate.ts';
import type { Investigation } from '../../core/reason/investigation.ts';
import { investigate, withNeeds, type Question } from './investigate.ts';

export interface RefinerInput {
  /** What is called through these is kept as evidence. A repeated call costs nothing. */
  tools: Tools;
  investigation: Investigation;
  /** What the built-in reasoner makes of it. */
  ranking: Ranking;
}

/** A second opinion, such as a model's. It gives nothing when it fails, and the built-in one stands. */
export type Refiner = (input: RefinerInput) => Promise<Refinement | undefined>;

export type Answer = Pick<
  Diagnosis,
  'choice' | 'declined' | 'hypotheses' | 'cleared' | 'rejected' | 'observations'
>;

/** However a refiner loops, it adds no more than this to the record. */
const MAX_FURTHER_CALLS = 24;

function keepingIn({ observations }: Investigation, tools: Tools): Tools {
  let calls = 0;
  return {
    async call(tool, args) {
      const known = findCall(observations, tool, args);
      if (known) return known;
      if (++calls > MAX_FURTHER_CALLS) {
        const result = { status: 'failed', error: 'no more calls are allowed' } as const;
        const at = observations[0]?.at ?? 0;
        return { ...observationOf(tool, args, { at, result }), handle: 'none' };
      }
      const made = await tools.call(tool, args);
      if (!observations.some(({ handle }) => handle === made.handle)) observations.push(made);
      return made;
    },
  };
}

/** Gathers, ranks, lets a refiner have its say, checks every candidate, and picks an action. It changes nothing. */
export async function diagnose(
  tools: Tools,
  question: Question,
  config: Config,
  refiner?: Refiner,
): Promise<Answer> {
  const { asked, tried = [] } = question;
  const investigation = await investigate(tools, question, config);
  const first = gate(investigation);
  const input = { tools: keepingIn(investigation, tools), investigation, ranking: first };
  const refinement = asked ? undefined : await refiner?.(input);
  const ranking = refinement ? gate(investigation, refinement.claims) : first;
  // An action that came with a rejected candidate was meant for another cause.
  const preferred = ranking.rejected.length === 0 ? refinement?.action : undefined;

  const [{ hypotheses, choice, declined }, observations] = await withNeeds(
    tools,
    investigation.observations,
    (observations) => {
      const seen = { ...investigation, observations };
      return asked
        ? concludeAsAsked(ranking, seen, asked)
        : conclude(ranking, seen, tried, preferred);
    },
  );
  const rejected = ranking.rejected.length > 0 ? ranking.rejected : undefined;
  const cleared = ranking.cleared.length > 0 ? ranking.cleared : undefined;
  return { choice, declined, hypotheses, cleared, rejected, observations };
}
