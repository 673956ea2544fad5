import { systemClock as clock } from '../src/adapters/system/clock.ts';
import { NO_USAGE, plus, type NoAnswer } from '../src/core/api/v1/usage.ts';
import { UserError } from '../src/core/base/errors.ts';
import { labelOf, ModelChoice } from '../src/core/config/models.ts';
import type { Models } from '../src/ports/model.ts';
import { describeUsage } from '../src/present/evidence.ts';
import { consult } from '../src/stages/reason/model/consult.ts';
import { singleAccount } from '../src/stages/reason/model/ledger.ts';
import type { Refiner } from '../src/stages/reason/reasoner.ts';

export interface ModelRun {
  refiner: Refiner;
  /** What it cost, and how often it failed, which leaves the built-in answer to be scored. */
  report(): { notes: string[]; counts: Record<string, number> };
}

/** The production loop, with an incident's limits for each case. `named` is PROVIDER or PROVIDER:NAME. */
export async function openModel(named: string, models: Models): Promise<ModelRun> {
  const [, provider, name] = /^([^:]*)(?::(.*))?$/.exec(named) ?? [];
  const choice = ModelChoice.safeParse({ provider, name }).data;
  if (!choice) throw new UserError('Write --model as gemini, gemini:NAME or openai:NAME.');
  // A missing key is said now, rather than as a failure in every case.
  await models.connect(choice);
  const unanswered: NoAnswer[] = [];
  let [used, asked] = [NO_USAGE, 0];
  return {
    async refiner(input) {
      const account = await singleAccount(clock, input.investigation.config.settings.models.limits);
      const read = (): Promise<undefined> => Promise.resolve(undefined);
      const { refinement, setback } = await consult(input, choice, {
        models,
        read,
        account,
        clock,
      });
      if (setback) unanswered.push(setback);
      [used, asked] = [plus(used, account.used()), asked + 1];
      return refinement;
    },
    report: () => ({
      counts: { modelSetbacks: unanswered.length },
      notes: [
        `With ${labelOf(choice)}: ${describeUsage(used)}.`,
        ...unanswered
          .slice(0, 1)
          .map(
            ({ reason }) =>
              `It gave no answer in ${unanswered.length} of ${asked} investigations, so the built-in answer was scored there. The first: ${reason}`,
          ),
      ],
    }),
  };
}
