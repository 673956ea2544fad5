import type { KindDefinition } from '../definition.ts';
import type { KubeObject } from '../objects.ts';

export interface ClusterEvent extends KubeObject {
  involvedObject: { kind?: string; name?: string; uid?: string };
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  lastTimestamp?: string | null;
  eventTime?: string | null;
}

export const event: KindDefinition<'Event', ClusterEvent> = {
  kind: 'Event',
  description: 'What a controller or a kubelet reported about an object.',
  api: { group: '', version: 'v1', plural: 'events' },
  reads: ['list'],
};
