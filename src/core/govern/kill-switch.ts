import { KILL_SWITCH_NAME } from '../config/permissions.ts';

/** The kill switch in one environment's cluster. It works while the forge is down. */
export interface ClusterSwitch {
  environment: string;
  namespace: string;
  state: 'off' | 'engaged' | 'unreadable';
  error?: string;
}

/** A sentence without its full stop, unless the switch is off. */
export function describeClusterSwitch({
  namespace,
  state,
  error,
}: ClusterSwitch): string | undefined {
  const name = `the ConfigMap ${namespace}/${KILL_SWITCH_NAME}`;
  if (state === 'engaged') return `The kill switch is engaged by ${name}`;
  return state === 'off' ? undefined : `The kill switch in ${name} cannot be read (${error ?? ''})`;
}

export function howToLift({ namespace }: ClusterSwitch): string {
  return `kubectl -n ${namespace} delete configmap ${KILL_SWITCH_NAME}`;
}
