import { unique } from '../base/lists.ts';
import { itemsAt, mappingAt, textAt, textsAt } from '../base/select.ts';
import type { LabelSelector } from './objects.ts';
import { fieldsAt, type Reference } from './reference.ts';

/** What a pod needs by name, before it is known where the pod is. */
type Need = Omit<Reference, 'to' | 'role'> & { kind: string; name?: string };

const CONTAINERS = 'containers|initContainers.*';

function isOptional(source: unknown): boolean {
  return textAt(source, 'optional') === 'true';
}

function kindAt(field: string): string {
  return /\.configMap\w*$/.test(field) ? 'ConfigMap' : 'Secret';
}

function variables(spec: unknown): Need[] {
  return ['env.*.valueFrom.configMapKeyRef|secretKeyRef', 'envFrom.*.configMapRef|secretRef']
    .flatMap((pattern) => fieldsAt(spec, `${CONTAINERS}.${pattern}`))
    .map(({ field, value }) => ({
      kind: kindAt(field),
      name: textAt(value, 'name'),
      key: textAt(value, 'key'),
      field,
      how: 'sets variables of',
      optional: isOptional(value),
      atStart: true,
    }));
}

interface Mount {
  volume?: string;
  subPath?: string;
  atStart: boolean;
}

/** The kubelet never refreshes a file that is mounted by itself, and an init container runs once. */
function mountsOf(spec: unknown): Mount[] {
  return fieldsAt(spec, CONTAINERS).flatMap(({ field, value: container }) => {
    const runsOnce = field.startsWith('init') && textAt(container, 'restartPolicy') !== 'Always';
    return itemsAt(container, 'volumeMounts|volumeDevices.*').map((mount) => ({
      volume: textAt(mount, 'name'),
      subPath: textAt(mount, 'subPath') || undefined,
      atStart: runsOnce || textsAt(mount, 'subPath|subPathExpr').some(Boolean),
    }));
  });
}

/** The keys that each mount shows of a ConfigMap or a Secret. */
function filesFrom(source: unknown, mounts: Mount[], isAlone: boolean): Partial<Need>[] {
  const items = itemsAt(source, 'items.*');
  return mounts.flatMap(({ subPath, atStart }) =>
    items.length > 0
      ? items.map((item) => ({ key: textAt(item, 'key'), atStart }))
      : { key: isAlone ? subPath : undefined, atStart },
  );
}

function volumes(spec: unknown): Need[] {
  const all = mountsOf(spec);
  return fieldsAt(spec, 'volumes.*').flatMap(({ field: within, value: volume }) => {
    const mounts = all.filter((mount) => mount.volume === textAt(volume, 'name'));
    // The kubelet leaves out a volume that nothing mounts, though an injected container may.
    const used = { how: 'is mounted by', optional: mounts.length === 0 };
    const at = (pattern: string): ReturnType<typeof fieldsAt> => fieldsAt(volume, pattern, within);
    const sources = [...at('configMap|secret'), ...at('projected.sources.*.configMap|secret')];
    const files = sources.flatMap(({ field, value }) =>
      filesFrom(value, used.optional ? [{ atStart: false }] : mounts, sources.length === 1).map(
        (file) => ({
          ...{ ...used, ...file, field, kind: kindAt(field) },
          name: textAt(value, 'name|secretName'),
          optional: used.optional || isOptional(value),
        }),
      ),
    );
    const naming = (kind: string, pattern: string): Need[] =>
      at(pattern).map(({ field, value }) => ({ ...used, kind, field, name: String(value) }));
    return [
      ...files,
      ...naming('PersistentVolumeClaim', 'persistentVolumeClaim.claimName'),
      // Storage drivers take their credentials in fields of their own.
      ...naming('Secret', '*.secretRef|nodePublishSecretRef.name'),
      ...naming('Secret', 'azureFile.secretName'),
    ];
  });
}

function account(spec: unknown): Need {
  const name = textsAt(spec, 'serviceAccountName|serviceAccount').find(Boolean) ?? 'default';
  const use = { field: 'serviceAccountName', how: 'is the account of', atStart: true };
  // A controller puts the default one back at once.
  return { ...use, kind: 'ServiceAccount', name, optional: name === 'default' };
}

/** Of a pod or an account. The kubelet goes on without one that is missing, and may not need it. */
export function pullSecrets(holder: unknown, namespace: string): Reference[] {
  return fieldsAt(holder, 'imagePullSecrets.*').map(({ field, value }) => ({
    to: { kind: 'Secret', namespace, name: textAt(value, 'name') ?? '' },
    ...{ field, role: 'needs', how: 'pulls images for', optional: true, atStart: true },
  }));
}

/** Nearly every chart selects by these, which a node's kubelet sets. */
const PLATFORM = /kubernetes\.io\/(?:os|arch)$/;

export function keysOfSelector({
  matchLabels = {},
  matchExpressions = [],
}: LabelSelector): string[] {
  return unique([...Object.keys(matchLabels), ...matchExpressions.map(({ key }) => key)]);
}

/**
 * A pod fits a node that any one of these leads to. A comparison of numbers counts as met wherever the
 * label is there, so a node may be taken to fit that does not, and never the other way.
 */
function nodes(spec: unknown): Reference[] {
  const use = { role: 'needs', how: 'can run the pods of', atStart: true } as const;
  const name = textAt(spec, 'nodeName');
  if (name) return [{ ...use, field: 'nodeName', to: { kind: 'Node', namespace: '', name } }];
  const matchLabels = mappingAt(spec, 'nodeSelector');
  const required = 'affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution';
  const terms = itemsAt(spec, `${required}.nodeSelectorTerms.*`);
  const selectors = (terms.length > 0 ? terms : [{}]).map((term) => ({
    matchLabels,
    matchExpressions: itemsAt(term, 'matchExpressions.*').map((each) => {
      const [key = '', operator = ''] = [textAt(each, 'key'), textAt(each, 'operator')];
      if (operator.endsWith('In')) return { key, operator, values: textsAt(each, 'values.*') };
      return { key, operator: operator === 'DoesNotExist' ? operator : 'Exists' };
    }),
  }));
  const isLoose = (each: LabelSelector): boolean =>
    keysOfSelector(each).every((key) => PLATFORM.test(key));
  if (selectors.some(isLoose)) return [];
  const field = isLoose({ matchLabels }) ? 'affinity.nodeAffinity' : 'nodeSelector';
  return selectors.map((selector) => ({
    ...use,
    field,
    to: { kind: 'Node', namespace: '', selector },
  }));
}

/** All that a pod's spec points at, but for addresses. Fields are counted from the spec. */
export function podReferences(spec: unknown, namespace: string): Reference[] {
  const needs = [...variables(spec), ...volumes(spec), account(spec)];
  return [
    ...needs.flatMap(({ kind, name, ...use }): Reference[] =>
      name === undefined ? [] : [{ ...use, role: 'needs', to: { kind, namespace, name } }],
    ),
    ...pullSecrets(spec, namespace),
    ...nodes(spec),
  ];
}

/** The objects of a kind that a pod's spec names, in whatever way. */
export function namedBy(spec: unknown, kind: string): string[] {
  return unique(
    podReferences(spec, '').flatMap(({ to }) => (to.kind === kind && 'name' in to ? to.name : [])),
  );
}
