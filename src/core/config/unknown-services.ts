import type { WorkloadRef } from '../api/v1/refs.ts';
import { unique } from '../base/lists.ts';
import type { Config, ServiceMention } from './config.ts';
import { closest, quote } from './mistake.ts';
import { serviceOf } from './services.ts';

/** The workloads of each environment whose cluster was read. */
export type Running = ReadonlyMap<string, WorkloadRef[]>;

/** Policy goes by a service's name, so the name of its workload is a slip too. */
export function serviceMeant(
  name: string,
  config: Config,
  others: string[] = [],
): string | undefined {
  const owner = config.services.find(({ workload }) => workload.name === name);
  return owner?.name ?? closest(name, [...config.services.map((each) => each.name), ...others]);
}

interface UnknownService extends ServiceMention {
  message: string;
  fix: string;
  /** Whether every cluster that could have had it was read. */
  isCertain: boolean;
  meant?: string;
}

/** The undeclared services that the rules name, less those that are seen to run where the rule holds. */
export function unknownServices(
  undeclared: ServiceMention[],
  config: Config,
  running: Running,
): UnknownService[] {
  const names = new Map(
    [...running].map(([environment, refs]) => [
      environment,
      refs.map((ref) => serviceOf(config, ref).name),
    ]),
  );
  return undeclared.flatMap((mention) => {
    const { name, environments } = mention;
    const seen = environments.filter((environment) => names.has(environment));
    const there = unique(seen.flatMap((environment) => names.get(environment) ?? []));
    if (there.includes(name)) return [];
    const unseen = environments.filter((environment) => !names.has(environment));
    const message =
      seen.length > 0
        ? `the service ${quote(name)} is neither declared nor in the cluster of ${seen.join(' or ')}`
        : `the service ${quote(name)} is not declared`;
    const meant = serviceMeant(name, config, there);
    const look = `pullcord doctor looks for it in ${unseen.join(' and ')}.`;
    const advice =
      unseen.length > 0 ? look : 'Correct the name, or declare it if it is yet to come.';
    const fix = meant === undefined ? advice : `Did you mean ${quote(meant)}?`;
    return { ...mention, message, fix, meant, isCertain: unseen.length === 0 };
  });
}
