/** Everything that one server knows. */
export function createSite({ root, now }) {
  let lastId = 1000;
  return {
    root,
    now,
    url: undefined,
    app: undefined,
    webhooks: undefined,
    users: new Map(),
    teams: new Map(),
    tokens: new Map(),
    manifests: new Map(),
    repositories: new Map(),
    violations: [],
    requests: [],
    faults: [],
    settings: {
      webhookUrl: undefined,
      outage: false,
      /** Of the client's, as far as an App's JWT goes. */
      clockAheadMs: 0,
      privateMode: false,
      maxPageSize: 100,
      commitPullsLagMs: 90_000,
      pullRefLagMs: 2000,
      limits: { perHour: 5000, actionsPerHour: 1000, writesPerMinute: 80, writesPerHour: 500 },
    },
    nextId: () => ++lastId,
    timestamp: () => timestamp(now()),
  };
}

/** GitHub's times have whole seconds, so two events can share one. */
export function timestamp(ms) {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}
