import { z } from 'zod';
import { minus, NO_USAGE, plus, type ModelUse } from '../../../core/api/v1/usage.ts';
import { digest } from '../../../core/base/json.ts';
import type { Config } from '../../../core/config/config.ts';
import { causeOfHypothesis, keyOfCause } from '../../../core/incident/cause.ts';
import type { Incident } from '../../../core/incident/fold.ts';
import { lastCommand } from '../../../core/incident/status.ts';
import type { LocalState } from '../../../ports/local-state.ts';
import type { Log } from '../../../ports/log.ts';
import { readPrompt } from '../../../store/documents.ts';
import type { Snapshot } from '../../../store/snapshot.ts';
import type { Refiner, RefinerInput } from '../reasoner.ts';
import { consult, Opinion, revisit, useOf, type ModelAccess } from './consult.ts';
import { openLedger, readingSpent, type Account } from './ledger.ts';
import { failureOf } from './meter.ts';

/** Well under the reason stage's own concurrency, so that a slow model leaves it room for the rest. */
const MAX_AT_ONCE = 8;

/** By service, since a cascade is looked at from each of its own in turn. */
const Notes = z.record(z.string(), z.object({ about: z.string(), opinion: Opinion }));

/** One diagnosis's access to the model. */
export interface Advice {
  refiner: Refiner;
  /** What came of the refiner's latest turn, with the cost of all its turns. */
  use(): ModelUse | undefined;
}

/** The model is asked again only when one of these has changed. */
function situationOf(incident: Incident, { ranking, investigation }: RefinerInput): string {
  const [best] = ranking.abstention ? [] : ranking.hypotheses;
  return digest({
    alerts: [...new Set(incident.signals.map(({ name }) => name))].sort(),
    tried: incident.attempts.filter(({ outcome }) => outcome?.written).length,
    retried: lastCommand(incident, 'retry')?.at,
    blind: ranking.abstention?.code === 'source-failed',
    // An early "no cause" must not veto evidence that came later.
    cause: best && keyOfCause(causeOfHypothesis(best, investigation.observations)),
  });
}

type Ports = Omit<ModelAccess, 'account' | 'read'> & {
  environment: string;
  state: LocalState;
  log: Log;
};

/** The function gives nothing while the settings name no model. */
export function openAdviser(
  ports: Ports,
): (incident: Incident, snapshot: Snapshot, config: Config) => Advice | undefined {
  const openAccount = openLedger(ports.state, ports.clock);
  const spentBy = readingSpent(ports.environment);
  let underWay = 0;

  return (incident, snapshot, { settings: { models: settings, redact } }) => {
    const choice = settings.diagnose;
    if (!choice) return undefined;
    const recorded = incident.attempts
      .map(({ diagnosis }) => diagnosis?.model?.used ?? NO_USAGE)
      .reduce(plus, NO_USAGE);
    const read: ModelAccess['read'] = (path) => readPrompt(snapshot, path);
    let account: Account | undefined;
    let opinion: Opinion | undefined;

    const opinionOn = async (input: RefinerInput): Promise<Opinion> => {
      const today = await spentBy(snapshot, ports.clock.now());
      account = await openAccount(incident.path, settings.limits, recorded, today);
      const service = input.investigation.suspects[0]?.name ?? '';
      const about = situationOf(incident, input);
      const notes = Notes.safeParse(account.note()).data ?? {};
      const earlier = notes[service];
      if (earlier?.about === about) return revisit(input, earlier.opinion);
      if (underWay >= MAX_AT_ONCE) {
        const reason = `it is already working on ${MAX_AT_ONCE} other incidents`;
        return { calls: [], setback: { code: 'busy', reason } };
      }
      const before = account.used().steps;
      const access = { ...ports, account, read };
      underWay++;
      const fresh = await consult(input, choice, access).finally(() => underWay--);
      // What cost nothing, such as finding that the key is missing, may as well be tried again.
      if (account.used().steps > before)
        await account.keep({ ...notes, [service]: { about, opinion: fresh } });
      return fresh;
    };

    return {
      async refiner(input) {
        try {
          opinion = await opinionOn(input);
        } catch (error) {
          // A ledger that cannot be read or written must not cost the incident its diagnosis.
          opinion = { calls: [], setback: await failureOf(error, redact) };
        }
        ports.stop?.throwIfAborted();
        if (opinion.setback)
          ports.log.warn(
            { incident: incident.id, ...opinion.setback },
            'the model gave no answer, so the built-in diagnosis stands',
          );
        return opinion.refinement;
      },
      use: () => useOf(settings, opinion, minus(account?.used() ?? recorded, recorded)),
    };
  };
}
