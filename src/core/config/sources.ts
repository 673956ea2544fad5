import { z } from 'zod';
import {
  AlertmanagerSettings,
  AlertSettings,
  KubernetesSettings,
  Webhooks,
} from './alert-sources.ts';
import { LEARNED_SOURCES } from './telemetry-sources.ts';

/**
 * `sources:` in `pullcord.yaml` says what to look for, the same in every environment. An address
 * belongs to its environment, and a token comes from a fixed PULLCORD_* variable, so that no change
 * of config can name another secret to send.
 */
export const Sources = z.strictObject({
  alerts: AlertSettings.prefault({}),
  alertmanager: AlertmanagerSettings.prefault({}),
  webhooks: Webhooks.default({}),
  kubernetes: KubernetesSettings.prefault({}),
  ...LEARNED_SOURCES,
});
export type Sources = z.infer<typeof Sources>;
