import { LineCounter, parseAllDocuments } from 'yaml';
import { UserError } from '../base/errors.ts';
import { ObjectName } from '../base/fields.ts';
import { isObject } from '../base/json.ts';
import { mappingAt, textAt } from '../base/select.ts';
import { kindsWhere } from '../kinds/kinds.ts';

/** A Kubernetes object, from a cluster or a file. Manifests are read as leniently as kubectl reads them. */
export interface Found {
  kind: string;
  name: string;
  /** Manifests often leave it to whoever applies them. */
  namespace?: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  body: Record<string, unknown>;
  file?: string;
}

/** Opens lists, and drops Secrets unread. `kind` is for the items of a list, which may not repeat it. */
export function objectsIn(value: unknown, file?: string, kind?: string): Found[] {
  if (Array.isArray(value)) return value.flatMap((item) => objectsIn(item, file, kind));
  if (!isObject(value)) return [];
  const own = textAt(value, 'kind') ?? kind;
  if (own?.endsWith('List')) return objectsIn(value.items, file, own.slice(0, -4) || undefined);
  const name = ObjectName.safeParse(textAt(value, 'metadata.name')).data;
  // `${NAMESPACE}` is filled in when it is applied, which is as good as leaving it out.
  const namespace = textAt(value, 'metadata.namespace')?.replace(/^.*\$.*$/, '') || undefined;
  if (own === undefined || own === 'Secret' || name === undefined) return [];
  if (!ObjectName.optional().safeParse(namespace).success) return [];
  const labels = mappingAt(value, 'metadata.labels');
  const annotations = mappingAt(value, 'metadata.annotations');
  return [{ kind: own, name, namespace, labels, annotations, body: value, file }];
}

/** One of these that was passed over would leave a hole in the graph. */
const NEEDED = kindsWhere(({ discovery }) => discovery === 'required');

function lettersOf(kind: string): string {
  return kind.normalize('NFKC').replace(/\W/g, '').toLowerCase();
}

export class UnrenderedError extends UserError {}

/** Errors give a place and never quote the file, since a manifest may hold credentials. */
export function parseManifests(file: string, saved: string): Found[] {
  if (saved.includes('\0')) throw new UserError(`${file} is not UTF-8 text. Save it as UTF-8.`);
  // A folder also holds values, lock files and the like.
  if (!saved.includes('kind')) return [];
  const text = saved.replace(/^\uFEFF/gm, '').replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const refuse = (offset: number, why: string): UserError =>
    new UserError(`${file}:${lineCounter.linePos(offset).line}: ${why}.`);
  const unrendered = (): UserError =>
    new UnrenderedError(
      `${file} is a template. Render it first, as in: helm template . | pullcord discover --from -`,
    );

  const options = { lineCounter, merge: true, uniqueKeys: false, logLevel: 'error' } as const;
  return parseAllDocuments(text, { ...options, prettyErrors: false }).flatMap((document) => {
    const [start, , end] = document.range;
    const source = text.slice(start, end);
    const unseen = source.search(/^ *(?:- ?)?(?:\w[\w./-]*:)?\u00A0/m);
    if (unseen >= 0)
      throw refuse(start + unseen, 'a no-break space stands where YAML needs an ordinary one');
    const [error] = document.errors;
    if (error && /^[^#"'\n]*\{\{/m.test(source)) throw unrendered();
    if (error) {
      const cause = error.code.toLowerCase().replaceAll('_', ' ');
      throw refuse(error.pos[0], `this is not valid YAML (${cause})`);
    }
    let value: unknown;
    try {
      value = document.toJS();
      // An alias inside its own anchor makes a cycle, which only this shows.
      JSON.stringify(value);
    } catch {
      throw refuse(start, 'an alias in this document has no anchor, or expands too far');
    }
    const objects = objectsIn(value, file);
    if (objects.length === 0 && /^ {0,4}name(?:space)?: *["']?\{\{/m.test(source))
      throw unrendered();
    const kind = textAt(value, 'kind') ?? '';
    const meant = NEEDED.find((each) => lettersOf(each) === lettersOf(kind));
    if (meant && meant !== kind && textAt(value, 'metadata.name') !== undefined)
      throw refuse(start, `write this document's kind as ${meant}`);
    if (meant === kind && objects.length === 0)
      throw refuse(start, `this ${kind} has no valid name, or no valid namespace`);
    return objects;
  });
}
