import { Document, isSeq, stringify, visit } from 'yaml';
import { present, unique } from '../core/base/lists.ts';
import { count } from '../core/base/text.ts';
import { NAMESPACE, WORKLOAD } from '../core/config/backstage.ts';
import type { Discovery, Draft } from '../core/discover/draft.ts';
import { oneLine } from './escape.ts';
import { blocks, columns, indented, list } from './style.ts';

export const DRAFT_HEADER = `# Drafted by pullcord discover. Edit it freely: a later run only adds to the end.
# To say that a call does not exist, give its edge "ignore: true". A deleted one is drafted again.
`;

/** Keeps each document far below the size of a file. */
const ITEMS_IN_A_DOCUMENT = 500;

function entity({ name, owner, workload }: Draft['services'][number]): string {
  const annotations = {
    [NAMESPACE]: workload.namespace,
    [WORKLOAD]: `${workload.kind ?? 'Deployment'}/${workload.name}`,
  };
  return stringify({
    apiVersion: 'backstage.io/v1alpha1',
    kind: 'Component',
    metadata: { name, annotations },
    spec: { type: 'service', owner },
  });
}

/** One item on each line, so that a pull request's diff reads as a list. */
function lists(key: string, items: object[]): string[] {
  const documents: string[] = [];
  for (let at = 0; at < items.length; at += ITEMS_IN_A_DOCUMENT) {
    const document = new Document({ [key]: items.slice(at, at + ITEMS_IN_A_DOCUMENT) });
    visit(document, {
      Map(_, node, path) {
        node.flow = key !== 'manifests' && isSeq(path.at(-1));
      },
    });
    documents.push(document.toString({ lineWidth: 0 }));
  }
  return documents;
}

/** The draft as YAML documents, each of which can follow whatever a file already holds. */
export function draftDocuments({ services, edges, ties, manifests }: Draft): string[] {
  const ordered = edges.map(({ from, to, source, via }) => ({ from, to, source, via }));
  return [
    ...services.map(entity),
    ...lists('edges', ordered),
    ...lists('ties', ties),
    ...lists('manifests', manifests),
  ].map((document) => `---\n${document}`);
}

interface Writing {
  files: string[];
  notes: string[];
  written: boolean;
  isRepository: boolean;
}

export function describeDiscovery(
  { draft, workloads, edges, gone, gaps, unnamed }: Discovery,
  { files, notes, written, isRepository }: Writing,
): string {
  const added = [
    count(draft.services.length, 'service'),
    count(draft.edges.length, 'call'),
    count(draft.ties.length, 'tie'),
    count(draft.manifests.length, 'manifest source'),
  ].filter((text) => !text.startsWith('0 '));
  const rows = (some: typeof edges): string =>
    indented(columns(some.map(({ from, to, source, via = '' }) => [from, '→', to, source, via])));
  const unmatched = draft.edges.filter(({ source }) => source === 'unmatched').map(({ to }) => to);
  const remarks = present(
    ...notes,
    unmatched.length > 0 &&
      `Addresses name ${unique(unmatched).join(', ')}, but no such Service was read.`,
    ...unnamed.map(
      ({ service, workload }) =>
        `Annotate the Component ${service} with "pullcord/workload: ${workload}". Until then, its tier, owner and calls do not apply there.`,
    ),
    ...gaps.map(({ service, gap }) => `The manifests of ${service} need you: ${gap}.`),
    edges.length === 0 &&
      workloads > 1 &&
      'Addresses that are set in code or in Secrets cannot be seen. Declare them with dependsOn.',
  );
  const next = isRepository
    ? 'Nothing counts until it is merged: review it, commit it on a branch and open a pull request.'
    : 'To make this folder an operations repository: pullcord init';
  return blocks([
    `Found ${count(workloads, 'workload')} and ${count(edges.length, 'call')}.`,
    draft.edges.length > 0 && rows(draft.edges),
    gone.length > 0 && `No longer seen, and left for you to remove:\n${rows(gone)}`,
    list(remarks.map(oneLine)),
    files.length === 0
      ? 'The catalog has all of it already, so nothing was written.'
      : `${written ? 'Added' : 'Would add'} ${added.join(', ')} to ${files.join(' and ')}.`,
    files.length > 0 && written && `See it with: pullcord graph\n${next}`,
  ]);
}
