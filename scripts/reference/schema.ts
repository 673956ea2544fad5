import { stringify } from 'yaml';
import { z } from 'zod';
import { anchorOf, blocks, code, codes, table } from './markdown.ts';

/** The parts of JSON Schema that the reference shows. */
interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  format?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  /** What each value of an open list means. */
  values?: Record<string, string>;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | false;
  required?: string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
}

const TYPES: Record<string, string> = {
  string: 'text',
  integer: 'whole number',
  boolean: '`true` or `false`',
  null: '`null`',
  object: 'mapping',
  uri: 'address',
  'date-time': 'time',
};

function inputOf(schema: z.ZodType): Schema {
  return z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as Schema;
}

/** The mappings that it may be: itself, or each of its alternatives if all of them are mappings. */
function variantsOf(schema: Schema): Schema[] {
  const options = (schema.oneOf ?? schema.anyOf)?.map(variantsOf);
  if (options) return options.some((variants) => variants.length === 0) ? [] : options.flat();
  return schema.properties ? [schema] : [];
}

function shapeOf(schema: Schema): string {
  return JSON.stringify(schema.values ?? variantsOf(schema).map(({ properties }) => properties));
}

function rangeOf({ minimum = -Infinity, maximum = Infinity }: Schema): string {
  const [from, to] = [minimum > Number.MIN_SAFE_INTEGER, maximum < Number.MAX_SAFE_INTEGER];
  return `${from ? ` from ${minimum}` : ''}${to ? ` up to ${maximum}` : ''}`;
}

function defaultOf(schema: Schema, required: boolean): string {
  const value = stringify(schema.default ?? [], { collectionStyle: 'flow', lineWidth: 0 }).trim();
  return required ? 'required' : ['[]', '{}'].includes(value) ? '' : code(value);
}

/** Writes a section for each mapping in the schemas of one page. A shape that recurs is linked. */
export class SchemaPage {
  /** The address of each shape that has its section. */
  private readonly links = new Map<string, string>();
  private readonly titles = new Map<string, string>();

  /** For a shape that is described elsewhere. */
  link(schema: z.ZodType, title: string, address: string): void {
    this.links.set(shapeOf(inputOf(schema)), `[${title}](${address})`);
  }

  /** Heads a shape's section with this, in place of the path at which it is first met. */
  name(schema: z.ZodType, title: string): void {
    this.titles.set(shapeOf(inputOf(schema)), title);
  }

  /** The tables of a schema and of all within it. Keys are written in full, from the nearest title. */
  describe(schema: z.ZodType, path = '', depth = 2): string {
    return this.sectionsOf(inputOf(schema), path, depth);
  }

  private sectionsOf(schema: Schema, path: string, depth: number): string {
    const variants = variantsOf(schema);
    const [tag] = Object.entries(variants[0]?.properties ?? {}).find(([, key]) => key.const) ?? [];
    const tagOf = ({ properties = {} }: Schema): string[] =>
      [properties[tag ?? '']?.const ?? properties[tag ?? '']?.enum ?? []].flat().map(String);
    const below: string[] = [];
    const rows = new Map<string, { cells: string[]; tags: string[] }>();
    for (const variant of variants) {
      for (const [key, own] of Object.entries(variant.properties ?? {})) {
        const value = key === tag && variants.length > 1 ? { enum: variants.flatMap(tagOf) } : own;
        const fullKey = path ? `${path}.${key}` : key;
        const type = this.typeOf(value, fullKey, depth, below);
        const required = (tag ? [variant] : variants).every((each) => each.required?.includes(key));
        const cells = [
          code(fullKey.replace(/^[A-Z]\w*\./, '')),
          type,
          defaultOf(own, required),
          own.description ?? '',
        ];
        const row = rows.get(cells.join()) ?? { cells, tags: [] };
        rows.set(cells.join(), { cells, tags: [...row.tags, ...tagOf(variant)] });
      }
    }
    const all = variants.flatMap(tagOf).length;
    const head = ['Key', 'Type', 'Default', 'Meaning', `Only for ${code(tag ?? '')}`];
    const lines = [...rows.values()].map(({ cells, tags }) => [
      ...cells,
      tags.length < all ? codes(tags) : '',
    ]);
    return blocks(table(head, lines), ...below);
  }

  /** Words a type, and adds to `below` the sections that it links to. */
  private typeOf(schema: Schema, path: string, depth: number, below: string[]): string {
    const inner = (part: Schema, more = ''): string => this.typeOf(part, path + more, depth, below);
    const { type, items, additionalProperties, values } = schema;
    if (variantsOf(schema).length > 0 || values) {
      const shape = shapeOf(schema);
      const title = schema.title ?? this.titles.get(shape);
      const known = this.links.get(shape);
      if (known) return known;
      const heading = title ?? code(path);
      const link = `[${title ?? (values ? 'choice' : 'mapping')}](#${anchorOf(heading)})`;
      this.links.set(shape, link);
      const meanings = Object.entries(values ?? {}).map(([value, text]) => [code(value), text]);
      const body =
        table(['Value', 'Meaning'], meanings) || this.sectionsOf(schema, title ?? path, 3);
      // A key's description is in its row, and a list's item has no row.
      const about = path.endsWith('[]') ? schema.description : '';
      below.push(blocks(`${'#'.repeat(depth)} ${heading}`, about, body));
      return link;
    }
    const options = schema.oneOf ?? schema.anyOf;
    if (options) return [...new Set(options.map((each) => inner(each)))].join(', or ');
    if (schema.enum ?? 'const' in schema) return codes((schema.enum ?? [schema.const]).map(String));
    if (items) return `list of ${inner(items, '[]')}`;
    if (additionalProperties) return `for each name, ${inner(additionalProperties, '.NAME')}`;
    const names = [schema.format ?? type ?? 'anything'].flat().map((name) => TYPES[name] ?? name);
    return schema.title ?? names.join(', or ') + rangeOf(schema);
  }
}
