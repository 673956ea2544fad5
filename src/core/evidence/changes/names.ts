import type { Path } from '../../base/path.ts';
import type { ObjectRef } from '../../kinds/objects.ts';
import { labelOf } from '../../redact/settings.ts';

const TO_TEMPLATE = /^spec\.(?:jobTemplate\.spec\.)?template\.(?:spec\.|(?=metadata))/;

/** As a person would write it: `containers[app].env[MODE]`, or `data[flags.json].pricing.mode`. */
export function nameOfField(path: Path): string {
  const isVariable = path.at(-3) === 'env' && path.at(-1) === 'value' && path[0] === 'spec';
  return (isVariable ? path.slice(0, -1) : path)
    .map((segment) =>
      typeof segment === 'string' && /^[\w-]+$/.test(segment)
        ? `.${segment}`
        : `[${labelOf(segment)}]`,
    )
    .join('')
    .replace(/^\./, '')
    .replace(TO_TEMPLATE, (prefix) => (prefix.endsWith('template.') ? 'template.' : ''));
}

/** The parts of such a name: `data`, `flags.json`, `pricing` and `mode`. */
export function namesIn(field: string): string[] {
  return [...field.matchAll(/\[([^\]]*)\]|[^.[\]]+/g)].map(([whole, inner]) => inner ?? whole);
}

/** How a command names a workload beyond doubt: `shop/deployment/cart`. */
export function workloadPath({ kind, namespace, name }: ObjectRef): string {
  return `${namespace}/${kind.toLowerCase()}/${name}`;
}
