export const STAGES = ['detect', 'reason', 'propose', 'review', 'reconcile', 'learn'] as const;
export type StageName = (typeof STAGES)[number];
