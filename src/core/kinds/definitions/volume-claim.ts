import type { KindDefinition } from '../definition.ts';
import type { PodTemplate } from '../objects.ts';

export const volumeClaim: KindDefinition<'PersistentVolumeClaim'> = {
  kind: 'PersistentVolumeClaim',
  description: 'Storage that pods mount. Pullcord knows one only by the pods that name it.',
  api: { group: '', version: 'v1', plural: 'persistentvolumeclaims' },
  reads: [],
  alerts: { labels: ['persistentvolumeclaim'], afterPod: true, configurable: true },
};

export function mountsVolumeClaim(spec: PodTemplate['spec'] | undefined, name: string): boolean {
  return spec?.volumes?.some((volume) => volume.persistentVolumeClaim?.claimName === name) ?? false;
}
