import { z } from 'zod';
import { CatalogDocument } from './catalog.ts';
import type { FileRole } from './files.ts';
import { KillSwitch, Policy } from './policy.ts';
import { Settings } from './settings.ts';

/** What a person writes, rather than what is read from it, in the draft that editors know best. */
function describe(schema: z.ZodType): Record<string, unknown> {
  return z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
}

/** A document in `catalogs/` may also be empty, or a Backstage entity, which has a schema of its own. */
function describeCatalog(): object {
  const { $schema, definitions, ...catalog } = describe(CatalogDocument);
  return {
    $schema,
    definitions,
    if: { anyOf: [{ type: 'null' }, { type: 'object', required: ['apiVersion'] }] },
    else: catalog,
  };
}

/** The shape of each kind of file. Rules between fields and between files are left to the loader. */
export function jsonSchemas(): Record<FileRole, object> {
  return {
    settings: describe(Settings),
    catalog: describeCatalog(),
    policy: describe(Policy),
    'kill-switch': describe(KillSwitch),
  };
}
