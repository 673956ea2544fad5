import { discover } from '../commands/discover/discover.ts';
import { readManifests } from '../commands/discover/input.ts';
import type { Answer } from '../commands/shared/context.ts';
import { UserError } from '../core/base/errors.ts';
import { ObjectName } from '../core/base/names.ts';

export interface DiscoverOptions {
  from?: string[];
  namespace?: string[];
  context?: string;
  environment?: string;
  dryRun?: boolean;
}

export function runDiscover(dir: string, options: DiscoverOptions): Promise<Answer> {
  const { from, namespace: namespaces, context } = options;
  const wrong = namespaces?.find((name) => !ObjectName.safeParse(name).success);
  if (wrong !== undefined) throw new UserError(`${JSON.stringify(wrong)} is not a namespace.`);
  return discover({
    ...options,
    dir,
    now: Date.now(),
    async survey(environment) {
      if (from === undefined) {
        const { surveyCluster } = await import('../adapters/kubernetes/survey.ts');
        return surveyCluster({
          context: context ?? environment?.context,
          namespaces: namespaces ?? environment?.namespaces,
        });
      }
      const [namespace, second] = namespaces ?? [];
      if (second !== undefined)
        throw new UserError(
          'With --from, give one --namespace: that of manifests which name none.',
        );
      const { objects, notes } = await readManifests(dir, from);
      return {
        objects: objects.map((object) => ({ ...object, namespace: object.namespace ?? namespace })),
        notes,
      };
    },
  });
}
