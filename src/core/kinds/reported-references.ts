import type { BrokenReference } from '../api/v1/change.ts';
import { lacking } from './broken-references.ts';
import { referencesOf } from './object-index.ts';
import { named, refOf, type Declared } from './reference.ts';

function saysAbsent(message: string, kind: string, name: string): boolean {
  const [, pullSecrets = ''] = /retrieve some image pull secrets \(([^)]*)\)/.exec(message) ?? [];
  return (
    message.includes(`${kind.toLowerCase()} "${name}" not found`) ||
    (kind === 'Secret' && pullSecrets.split(', ').includes(name))
  );
}

/**
 * What the kubelet, the scheduler and the controllers say is missing, which is all that is known of an
 * object that cannot be read. A message counts only where it fits a reference that the workload has.
 */
export function reportedReferences(workload: Declared, messages: string[]): BrokenReference[] {
  const from = refOf(workload);
  const lines = messages.map((message) => `${message} `);
  const missing = referencesOf(workload).flatMap(({ to, field, key, role }) => {
    if ('selector' in to || role !== 'needs') return [];
    const pointer = { from, field, to, key };
    if (lines.some((line) => saysAbsent(line, to.kind, to.name))) return lacking('object', pointer);
    const phrases = [
      `find key ${key ?? ''} in ${to.kind} ${to.namespace}/${to.name} `,
      `references non-existent ${to.kind === 'Secret' ? 'secret' : 'config'} key: ${key ?? ''} `,
    ];
    return lines.some((line) => phrases.some((each) => line.includes(each)))
      ? lacking('key', pointer)
      : [];
  });

  const [level] = lines.flatMap((line) => /violates PodSecurity "([\w:.]+)"/.exec(line)?.[1] ?? []);
  if (level === undefined) return missing;
  const namespace = { kind: 'Namespace', namespace: '', name: from.namespace };
  const field = 'metadata.labels.pod-security.kubernetes.io/enforce';
  const says = `${named(namespace)} refuses new pods of ${from.name}, since they violate the level ${level} that ${field} sets`;
  return [...missing, { from: namespace, field, to: from, says }];
}
