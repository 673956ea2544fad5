import { defineConfig } from 'vitest/config';

/** These start Pullcord as its own process, use real git, or live through long incidents. */
const SLOW = [
  'adapters/github/signed-commits',
  'commands/audit',
  'adapters/github/action/run',
  'entry/clock-restart',
  'entry/command-line',
  'adapters/github/loop',
  'adapters/github/guards',
  'adapters/github/lag',
  'adapters/github/quirks',
  'adapters/github/setup/setup',
  'adapters/git/damage',
  'stages/review/rules',
  'adapters/system/proxies',
  'stages/detect/changes',
  'stages/reason/second-look',
  'stages/reason/where-it-starts',
  'stages/reconcile/linked-pull',
  'support/github/stand-in',
  'stories/*',
  'stages/learn/learning',
  'commands/with-model',
  'adapters/git/repository',
].map((name) => `test/${name}.test.ts`);

const BUILD = ['test/support/build.ts'];

const SELF_CONTAINED = {
  setupFiles: ['test/support/setup.ts'],
  // Loading the program again for each file would double the time.
  isolate: false,
  unstubEnvs: true,
  maxWorkers: '100%',
  testTimeout: 60_000,
  hookTimeout: 60_000,
};

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...SELF_CONTAINED,
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/action/**', 'test/cluster/**', ...SLOW],
        },
      },
      { test: { ...SELF_CONTAINED, name: 'slow', include: SLOW, globalSetup: BUILD } },
      {
        test: {
          name: 'action',
          include: ['test/action/**/*.test.ts'],
          testTimeout: 240_000,
          hookTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'cluster',
          globalSetup: BUILD,
          include: ['test/cluster/**/*.test.ts'],
          // Each file has its own namespace, and spends most of its time waiting for the cluster.
          maxWorkers: 3,
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
    ],
  },
});
