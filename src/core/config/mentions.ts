import { select, type Keys } from '../base/select.ts';
import type { FileRole } from './files.ts';
import type { Mistake } from './mistake.ts';
import type { YamlDocument } from './yaml.ts';

export interface ConfigDocument {
  /** A `component` is a Backstage Component in a catalog file. */
  role: FileRole | 'component';
  source: YamlDocument;
}

export type Located = Mistake & { source: YamlDocument };

/** A pattern that ends in `~` finds the keys of a mapping, not its values. */
export type Place = [role: ConfigDocument['role'], pattern: string];

export interface Mention {
  source: YamlDocument;
  path: Keys;
  name: string;
}

/** Where the rules name a service that need not be declared. */
export const SERVICES_USED: Place[] = [
  ['policy', 'live.*.*'],
  ['policy', 'autoMerge|freezes.*.services.*'],
  ['catalog', 'actions.*.services.*'],
  ['catalog', 'actions.*.target'],
  ['catalog', 'manifests.*.service'],
];

/** Each text that is written at these places. */
export function find(
  { documents }: { documents: ConfigDocument[] },
  ...places: Place[]
): Mention[] {
  return places.flatMap(([role, pattern]) =>
    documents
      .filter((document) => document.role === role)
      .flatMap(({ source }) =>
        select(source.value, pattern.replace('~', '.*')).flatMap(({ path, value }) => {
          const name = pattern.endsWith('~') ? path.at(-1) : value;
          return typeof name === 'string' ? [{ source, path, name }] : [];
        }),
      ),
  );
}
