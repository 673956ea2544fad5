import { LINK_KINDS, type Signal } from '../api/v1/incident.ts';

// Where an alert's author wants its reader to go. They are shown to people, and never fetched.

type Links = NonNullable<Signal['links']>;
export type LinkKind = keyof Links;

/** By the name of the annotation, label or field. No standard fixes these, so each team has its spelling. */
const NAMES: [LinkKind, RegExp][] = [
  ['runbook', /run.?book|play.?book/i],
  ['panel', /panel/i],
  ['dashboard', /dashboard|grafana/i],
  ['logs', /(?<![a-z])logs?(?![a-z])|kibana|loki/i],
  ['source', /^generatorURL$/],
  ['other', /url|link|doc|wiki/i],
];

/** Other outside text is cut at this length, and half an address leads nowhere. */
const MAX_LENGTH = 1000;

function isWebAddress(text: string): boolean {
  return text.length <= MAX_LENGTH && /^https?:\/\/[^/\s]/i.test(text);
}

/** The first address of each kind among these named texts. */
export function linksIn(
  ...places: (Record<string, string | undefined> | null | undefined)[]
): Links | undefined {
  let links: Links | undefined;
  for (const place of places) {
    for (const name in place) {
      const address = place[name]?.trim() ?? '';
      const kind = isWebAddress(address) && NAMES.find(([, pattern]) => pattern.test(name))?.[0];
      if (kind) (links ??= {})[kind] ??= address;
    }
  }
  return links;
}

/** One of each kind, from the first of the signals that has it. */
export function linksOf(signals: Signal[]): [LinkKind, string][] {
  return LINK_KINDS.flatMap((kind): [LinkKind, string][] => {
    const address = signals.find(({ links }) => links?.[kind])?.links?.[kind];
    return address === undefined ? [] : [[kind, address]];
  });
}
