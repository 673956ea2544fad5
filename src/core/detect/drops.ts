import type { Signal } from '../api/v1/incident.ts';
import { describeMatcher, matcherOf } from '../base/matchers.ts';
import type { Config } from '../config/config.ts';
import { WEBHOOK } from './alerts.ts';

export const DROP_REASONS = ['heartbeat', 'datasource', 'match', 'namespace'] as const;

/** Why a signal neither opens nor joins an incident. */
export interface Drop {
  reason: (typeof DROP_REASONS)[number];
  /** For `match`, the matcher that did not hold. */
  matcher?: string;
}

/** These fire by design, to prove or to steer the alerting pipeline. */
const HEARTBEATS = ['Watchdog', 'InfoInhibitor', 'PullcordHeartbeat'];

/** Grafana sends these with the labels of a rule that it could not evaluate. They say nothing of that rule's service. */
const BLIND_RULES = ['DatasourceError', 'DatasourceNoData'];

/** What the signal alone shows. The matchers choose among alerts, and no other signals. */
export function whyDropped(
  { settings }: Config,
  environment: string,
): (signal: Signal) => Drop | undefined {
  const own = settings.environments[environment]?.match ?? [];
  const tests = [...settings.sources.alerts.match, ...own]
    .flat()
    .map((matcher) => ({ matcher: describeMatcher(matcher), holds: matcherOf([matcher]) }));
  return ({ source, name, labels }) => {
    if (HEARTBEATS.includes(name)) return { reason: 'heartbeat' };
    if (source !== 'alertmanager' && !source.startsWith(WEBHOOK)) return undefined;
    const failed = tests.find(({ holds }) => !holds(labels));
    if (failed) return { reason: 'match', matcher: failed.matcher };
    return BLIND_RULES.includes(name) ? { reason: 'datasource' } : undefined;
  };
}
