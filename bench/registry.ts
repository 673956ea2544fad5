import type { Benchmark } from './benchmark.ts';

/** Each is imported only when it is run. */
export const BENCHMARKS: Record<string, () => Promise<{ benchmark: Benchmark }>> = {
  alerts: () => import('./alerts.ts'),
  logs: () => import('./logs.ts'),
  intake: () => import('./intake.ts'),
  storm: () => import('./storm.ts'),
  latency: () => import('./latency.ts'),
  history: () => import('./history.ts'),
  git: () => import('./git.ts'),
  soak: () => import('./soak.ts'),
  journal: () => import('./journal.ts'),
  'root-cause': () => import('./root-cause.ts'),
  triage: () => import('./triage.ts'),
  metrics: () => import('./metrics.ts'),
  prediction: () => import('./prediction.ts'),
};
