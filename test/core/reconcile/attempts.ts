import { HOUR, MINUTE } from '../../../src/core/base/time.ts';

export const NOW = Date.parse('2026-03-10T03:00:00Z');

const workload = { kind: 'Deployment', namespace: 'shop', name: 'cart' };
const target = { ...workload, uid: 'one' };

export const SCALE = { verb: 'scale', target, path: ['spec', 'replicas'], before: 2, after: 4 };
export const RESTART = {
  ...SCALE,
  verb: 'restart',
  path: ['spec', 'at'],
  before: null,
  after: 't',
};
export const PODS = { verb: 'restore', target, pods: 'all' };
export const CREATION = { verb: 'restore', target, edits: [{ path: [], before: null, after: {} }] };
export const COMMAND = { verb: 'exec', target, argv: ['drain'], reverse: ['undrain'] };
export const COMMIT = {
  verb: 'scale',
  manifests: { syncWithin: MINUTE },
  files: [],
  diff: [],
  shows: [SCALE],
};

export const PATH = 'incidents/2026/03/10/cart-3f9a1c/1';

export const proposalOf = (steps, fields) => ({
  path: `${PATH}/proposal.yaml`,
  environment: 'production',
  mode: 'live',
  expiresAt: NOW + HOUR,
  service: { name: 'cart', workload },
  success: { comparison: 'above', threshold: 0.9, sustain: MINUTE, window: 2 * MINUTE },
  prediction: { clears: [], disturbed: [], baseline: null },
  onMiss: 'undo',
  steps,
  ...fields,
});

export const executionOf = (proposal) => ({
  at: NOW,
  proposal,
  steps: proposal.steps,
  baseline: 0.5,
});

const ALERT = {
  source: 'alertmanager',
  ...{ name: 'Errors', severity: 'critical', labels: {}, service: { name: 'cart', workload } },
  ...{ startedAt: NOW - MINUTE, endedAt: NOW, recordedAt: NOW },
};

/** The state at the start of a pass, of an attempt whose proposal is merged. */
export const stateOf = (attempt, known) => ({
  now: NOW,
  environment: 'production',
  incident: { opening: { signals: [ALERT] }, signals: [ALERT], events: [] },
  attempt: { path: PATH, merged: 'proposal', ...attempt },
  samples: [],
  ...known,
});
