import type { Signal } from '../core/api/v1/incident.ts';
import { linksOf, type LinkKind } from '../core/incident/links.ts';
import { leadSignal } from '../core/incident/status.ts';
import { safeAddress } from './escape.ts';
import { list, type Style } from './style.ts';

/** The words before an address are never the alert's own, so it cannot pass for something else. */
const WORDS: Record<LinkKind, string> = {
  runbook: 'Runbook',
  dashboard: 'Dashboard',
  panel: 'Panel',
  logs: 'Logs',
  source: 'Rule',
  other: 'Link',
};

/** The addresses that these signals give, by kind. The most severe signal's come first. */
export function addressesOf(signals: Signal[]): Partial<Record<LinkKind, string>> | undefined {
  const found = linksOf([leadSignal({ signals }), ...signals]).flatMap(([kind, text]) => {
    const address = safeAddress(text);
    return address === undefined ? [] : [[kind, address] as const];
  });
  return found.length > 0 ? Object.fromEntries(found) : undefined;
}

export function linkLines(
  addresses: Partial<Record<LinkKind, string>> = {},
  show = (address: string): string => address,
): string[] {
  return Object.entries(addresses).map(
    ([kind, address]) => `${WORDS[kind as LinkKind]} from the alert: ${show(address)}`,
  );
}

export function describeLinks(signals: Signal[], style: Style): string {
  return list(linkLines(addressesOf(signals), (address) => style.address(address)));
}
