failureClasses:
  - name: config-error
    description: A recent change of configuration broke the service.
    requires:
      - change: config
    supports:
      - { query: error-rate, above: 0.05 }
      - log: own-errors

  - name: outside-failure
    description: Something that the service calls outside the cluster is failing.
    requires:
      - condition: outside-failing
    supports:
      - { query: error-rate, above: 0.05 }

actions:
  - name: restore
    description: Undo the change that broke the service.
    failureClasses: [config-error]
    tiers: [critical, standard]
    blast: medium
    steps:
      - { verb: restore, kinds: [ConfigMap] }
    success: { query: error-rate, below: 0.01, window: 5m }
    forecast: { change: -99%, within: 2m }
    onMiss: stay
