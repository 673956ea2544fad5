import type { Sealed } from '../api/v1/step.ts';
import { isObject } from '../base/json.ts';

export function isSealed(value: unknown): value is Sealed {
  return isObject(value) && typeof value.$sealed === 'string';
}
