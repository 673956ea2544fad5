import type { WorkloadRef } from '../core/api/v1/refs.ts';
import { UserError } from '../core/base/errors.ts';
import { unique } from '../core/base/lists.ts';
import { someOf } from '../core/base/text.ts';
import type { Time } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { quote, suggest } from '../core/config/mistake.ts';
import { serviceOf } from '../core/config/services.ts';
import { journalHistory, reaching } from '../core/evidence/changes/history.ts';
import { workloadPath } from '../core/evidence/changes/names.ts';
import { noteChanges } from '../core/evidence/changes/noted.ts';
import type { JournalReader } from '../core/journal/reader.ts';
import { EVERY_NAMESPACE } from '../core/kinds/cluster-reader.ts';
import { isWorkload, WORKLOAD_KINDS } from '../core/kinds/kinds.ts';
import { distinctRefs, type ObjectRef } from '../core/kinds/objects.ts';
import { sealerOf } from '../core/redact/seal.ts';
import { describeChanges, type ChangeList } from '../present/changes.ts';
import type { Style } from '../present/style.ts';
import type { Answer } from './shared/context.ts';

/** Limit: `pullcord changes` shows this many of the fields that one change touched. */
const MAX_LISTED_FIELDS = 100;

export interface JournalContext {
  environment: string;
  journal: JournalReader;
  /** Left out where the rules cannot be read. */
  config?: Config;
  now: Time;
}

export interface ChangesOptions {
  service?: string;
  since: Time;
  limit: number;
  reveal?: boolean;
}

/** The journal knows the workloads, deleted ones too, so the cluster is not asked. */
async function findWorkload(
  { journal, config }: JournalContext,
  name: string,
): Promise<WorkloadRef> {
  const nameOf = (ref: WorkloadRef): string => (config ? serviceOf(config, ref).name : ref.name);
  const among = (refs: WorkloadRef[]): WorkloadRef[] => {
    const byService = refs.filter((ref) => nameOf(ref) === name || workloadPath(ref) === name);
    return byService.length > 0 ? byService : refs.filter((ref) => ref.name === name);
  };
  const deleted = async (): Promise<WorkloadRef[]> =>
    distinctRefs(
      (await journal.entries(EVERY_NAMESPACE, 0)).map<ObjectRef>(({ target }) => target),
    ).filter(isWorkload);
  const all = (await journal.refs(EVERY_NAMESPACE, WORKLOAD_KINDS)).filter(isWorkload);
  const found = among(all).length > 0 ? among(all) : among(await deleted());
  const [only, ...others] = found;
  if (others.length > 0)
    throw new UserError(`Name one of these: ${someOf(found.map(workloadPath), 12)}.`);
  if (only) return only;
  throw new UserError(
    `The journal has no service ${quote(name)}. ${suggest(name, all.map(nameOf))}`,
  );
}

/** Answers "what changed?" from this machine's journal alone. */
export async function changes(
  context: JournalContext,
  { service, since, limit, reveal }: ChangesOptions,
  style: Style,
): Promise<Answer> {
  const { environment, journal, config, now } = context;
  const workload = service === undefined ? undefined : await findWorkload(context, service);
  const namespace = workload?.namespace ?? EVERY_NAMESPACE;
  const all = await journal.entries(namespace, since);
  // Ties need every object and entry. A plain list needs only those that it shows.
  const entries = workload ? all : all.slice(-limit);
  const kinds = workload ? undefined : unique(entries.map(({ target }) => target.kind));
  const objects = await journal.objects(namespace, kinds);
  const history = journalHistory(entries, objects);
  const found = workload ? reaching(history, workload) : history.transitions;
  const sealer = { ...sealerOf(journal, config?.settings.redact ?? []), reveals: reveal };
  const data: ChangeList = {
    ...{ environment, service, from: since },
    ...(await journal.coverage(namespace)),
    changes: await noteChanges(found.slice(0, limit), history, sealer, MAX_LISTED_FIELDS),
    more: Math.max(0, (workload ? found : all).length - limit),
  };
  return {
    text: describeChanges(data, now, style),
    data,
    warning: config
      ? undefined
      : 'The rules could not be read, so their redact patterns were not applied.',
  };
}
