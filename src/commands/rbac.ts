import { stringify } from 'yaml';
import { UserError } from '../core/base/errors.ts';
import { ObjectName } from '../core/base/fields.ts';
import type { LoadedConfig } from '../core/config/config.ts';
import { keepsJournal } from '../core/config/journal.ts';
import {
  leaseName,
  leasePermissions,
  permissionsNeeded,
  toRoles,
  type Role,
} from '../core/config/permissions.ts';
import { formatProblems } from '../present/problems.ts';
import type { StageName } from '../stages/stages.ts';
import type { Answer } from './shared/context.ts';
import { chooseEnvironment } from './shared/environment.ts';

export interface RbacOptions {
  environment?: string;
  only?: StageName[];
  lease?: boolean;
  /** `NAMESPACE/NAME` */
  account?: string;
  /** Gives values for the chart, which makes its own account. */
  values?: boolean;
}

const RBAC = 'rbac.authorization.k8s.io';

function toManifests(roles: Role[], account: string): object[] {
  const parts = account.split('/');
  if (parts.length !== 2 || !parts.every((part) => ObjectName.safeParse(part).success))
    throw new UserError('Write --account as NAMESPACE/NAME, such as pullcord/pullcord.');
  const subjects = [{ kind: 'ServiceAccount', namespace: parts[0], name: parts[1] }];
  // Named after the account, so that the permissions of one never replace those of another.
  const name = ['pullcord', ...parts].join(':');
  return roles.flatMap(({ namespace, rules }) => {
    const kind = namespace === undefined ? 'ClusterRole' : 'Role';
    const head = { apiVersion: `${RBAC}/v1`, kind, metadata: { name, namespace } };
    return [
      { ...head, rules },
      { ...head, kind: `${kind}Binding`, roleRef: { apiGroup: RBAC, kind, name }, subjects },
    ];
  });
}

/** The least permissions for one `pullcord run` with these options. */
export function rbac(rules: LoadedConfig, options: RbacOptions): Answer {
  if (!rules.ok) throw new UserError(`The config is not valid:\n${formatProblems(rules.problems)}`);
  const { only, lease = false } = options;
  const environment = chooseEnvironment(rules, options.environment);
  const settings = rules.config.settings.environments[environment];
  if (!settings) throw new UserError(`pullcord.yaml has no environment ${environment}.`);

  const name = leaseName(environment, only);
  const { read, write, journal } = permissionsNeeded(rules.config, environment);
  const reconciles = only?.includes('reconcile') ?? true;
  const roles = toRoles(
    [
      ...read,
      ...(keepsJournal(only) ? journal : []),
      ...(reconciles ? write : []),
      ...(lease ? leasePermissions(name) : []),
    ],
    settings,
  );
  const data = options.values
    ? { environment, context: settings.context ?? '', only: only ?? [], lease, rbac: { roles } }
    : {
        apiVersion: 'v1',
        kind: 'List',
        items: toManifests(roles, options.account ?? `${settings.controlNamespace}/${name}`),
      };
  // Kubernetes and Helm read YAML 1.1, in which a namespace called `no` must be quoted.
  const text = stringify(data, { version: '1.1', aliasDuplicateObjects: false });
  return { text: text.trimEnd(), data };
}
