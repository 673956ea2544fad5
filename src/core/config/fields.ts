import { z } from 'zod';

/** A mapping that may be left out, since each of its keys may be. */
export function section<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  const mapping = z.strictObject(shape);
  return mapping.prefault({} as z.input<typeof mapping>).describe(description);
}

/** A list that is empty if it is left out. */
export function listOf<Item extends z.ZodType>(
  item: Item,
  description: string,
): z.ZodDefault<z.ZodArray<Item>> {
  return z.array(item).default([]).describe(description);
}
