import { z } from 'zod';
import type { WorkloadRef } from '../core/api/v1/refs.ts';
import { digest } from '../core/base/json.ts';
import { mutex } from '../core/base/mutex.ts';
import { Baseline, withBaseline, type BaselineReader } from '../core/evidence/baseline.ts';
import { describeRef } from '../core/kinds/objects.ts';
import type { LocalState } from '../ports/local-state.ts';

/** Limit: Baselines are kept in 256 files, each for the services that last got one, and this many of those. */
const SERVICES_PER_FILE = 8;

const File = z.array(z.tuple([z.string(), z.array(Baseline)]));

export interface Baselines extends BaselineReader {
  add(workload: WorkloadRef, baseline: Baseline): Promise<void>;
}

/** Nothing is held in memory, so any process with this disk reads the latest. */
export function baselinesIn(state: LocalState): Baselines {
  const inOrder = mutex();
  const nameOf = (workload: WorkloadRef): string => `baselines-${digest(describeRef(workload), 2)}`;
  const load = async (workload: WorkloadRef): Promise<Map<string, Baseline[]>> =>
    new Map(File.safeParse(await state.load(nameOf(workload))).data);
  return {
    of: async (workload) => (await load(workload)).get(describeRef(workload)) ?? [],
    add: (workload, baseline) =>
      inOrder(async () => {
        const [file, key] = [await load(workload), describeRef(workload)];
        const kept = withBaseline(file.get(key) ?? [], baseline);
        file.delete(key);
        await state.save(nameOf(workload), [...file.set(key, kept)].slice(-SERVICES_PER_FILE));
      }),
  };
}
