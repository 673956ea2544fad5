# What the reasoner looks for. A class that no action names is still diagnosed, and left to a person.
# Where two classes fit one change equally well, the first is named. docs/reference/catalog.md lists the signs.
failureClasses:
  - name: bad-deploy
    description: A recent release broke the service.
    requires:
      - workload: recent-rollout
    supports:
      - workload: crash-looping
      - workload: image-pull-failing
      - workload: misconfigured
      - workload: oom-killed
      - workload: running-but-unready
      - event: [BackOff, Failed, Unhealthy]
      - log: own-errors
      - anomaly: [errors, latency]
      - change: commit
    predicts:
      # Add your own alerts for failing or slow requests here, and to the classes below.
      # The name matters only where nothing but their timing ties the errors to the change.
      - alert:
          [
            '*Error*',
            '*5xx*',
            '*Fail*',
            '*Latenc*',
            '*Slow*',
            '*Availab*',
            '*Burn*',
            '*Down*',
            '*Crash*',
            '*Restart*',
            '*Ready*',
            '*Image*',
            '*OOM*',
            '*Rollout*',
            '*Replicas*',
            '*Endpoints*',
            '*Unschedul*',
            '*Misconfig*',
            'GoldenSignalBroke',
            'KubeContainerWaiting',
          ]
    against:
      - log: dependency-errors
      - anomaly: [traffic]
      - condition: overloaded

  - name: resource-exhaustion
    description: The service has run out of memory, connections, threads, files or disk.
    requires:
      - log: exhaustion
    supports:
      - anomaly: [saturation]
      - workload: crash-looping
    predicts:
      # With nothing changed, running out is a symptom, and its cause is still unknown.
      - change: any
    unless:
      - workload: recent-rollout
      - change: other
      - condition: overloaded

  - name: config-error
    description: A recent change of configuration broke the service.
    requires:
      - change: config
    supports:
      - workload: crash-looping
      - workload: misconfigured
      - workload: running-but-unready
      - event: [BackOff, Failed, Unhealthy]
      - log: own-errors
      - anomaly: [errors, latency]
    predicts:
      - alert:
          [
            '*Error*',
            '*5xx*',
            '*Fail*',
            '*Latenc*',
            '*Slow*',
            '*Availab*',
            '*Burn*',
            '*Down*',
            '*Crash*',
            '*Ready*',
            '*Replicas*',
            '*Endpoints*',
            'GoldenSignalBroke',
          ]
    against:
      - log: dependency-errors
      - anomaly: [traffic]
      - condition: overloaded

  - name: bad-change
    description: A change to something that the service relies on broke it.
    requires:
      - change: other
    supports:
      - callers: affected
    predicts:
      - alert:
          [
            '*Error*',
            '*5xx*',
            '*Fail*',
            '*Latenc*',
            '*Slow*',
            '*Availab*',
            '*Burn*',
            '*Down*',
            '*Crash*',
            '*Ready*',
            '*Replicas*',
            '*Endpoints*',
            'GoldenSignalBroke',
          ]
    unless:
      - workload: scaled-to-zero

  - name: broken-reference
    description: The service relies on something that is missing or refuses it, and no known change explains that.
    requires:
      - reference: broken
    supports:
      - callers: affected
    unless:
      - condition: overloaded

  - name: bad-commit
    description: The errors name something that a recent commit changed.
    requires:
      - change: commit
    supports:
      - log: own-errors
      - anomaly: [errors, latency, saturation]
    against:
      - log: dependency-errors
    unless:
      - workload: recent-rollout

  - name: overload
    description: The service has more work than its replicas can take.
    requires:
      - condition: overloaded
      - workload: healthy
    predicts:
      - anomaly: [traffic, saturation]
    unless:
      - change: other

  - name: stuck-process
    description: Pods are running but have stopped serving, and no change explains it.
    requires:
      - condition: hung
    supports:
      - event: [Unhealthy]
    against:
      - log: dependency-errors
    unless:
      - change: any
      - workload: crash-looping

  - name: outdated-pods
    description: A bad edit has been put back, and pods that read it when they started still run with it.
    requires:
      - condition: outdated
    unless:
      - change: any
      # A container that restarts reads its settings again.
      - workload: crash-looping

  - name: out-of-memory
    description: Containers are being killed at their memory limit.
    requires:
      - workload: oom-killed
    supports:
      - event: [BackOff]
      - log: exhaustion
      - anomaly: [saturation]
    unless:
      - workload: recent-rollout
      - change: other

  - name: crash-loop
    description: Containers keep exiting, and no change explains it.
    requires:
      - workload: crash-looping
    supports:
      - event: [BackOff]
      - log: own-errors
      - callers: affected
    against:
      - log: dependency-errors
      - log: exhaustion
    unless:
      - change: any
      - workload: oom-killed

  - name: no-capacity
    description: The cluster has no room for the service's pods.
    requires:
      - workload: unschedulable
    supports:
      - event: [FailedScheduling]
    unless:
      - change: any
      - reference: broken

  - name: scaled-to-zero
    description: The service has no replicas, and something needs it.
    requires:
      - workload: scaled-to-zero
    supports:
      - change: other
    predicts:
      - callers: affected
      - alert:
          [
            '*Error*',
            '*5xx*',
            '*Fail*',
            '*Latenc*',
            '*Slow*',
            '*Availab*',
            '*Burn*',
            '*Down*',
            '*Crash*',
            '*Ready*',
            '*Replicas*',
            '*Endpoints*',
            'GoldenSignalBroke',
          ]

  - name: starting
    description: New pods are still starting, as after an eviction, and need only time.
    requires:
      - condition: starting
    supports:
      - callers: affected
    unless:
      - change: any

  - name: outside-failure
    description: Something that the service calls outside the cluster is failing.
    requires:
      - condition: outside-failing
    supports:
      - anomaly: [errors, latency]
      - callers: affected

  - name: dependency-failure
    description: The trouble starts in this dependency, and nothing more is known of why.
    requires:
      - anomaly: [errors, latency]
      - callers: affected
    unless:
      - change: any
      - workload: scaled-to-zero
      - workload: crash-looping
      - workload: oom-killed
      - workload: running-but-unready
      - workload: unschedulable
      - reference: broken
      - condition: outside-failing
      - condition: overloaded
      - condition: starting
      - condition: hung
      - condition: outdated

  - name: unreachable-dependency
    description: The service cannot reach something that it calls.
    requires:
      - log: dependency-errors
    supports:
      - workload: crash-looping
      - workload: running-but-unready
      - event: [BackOff, Unhealthy]
      - anomaly: [errors, latency]
    unless:
      - condition: outside-failing
      - condition: overloaded
      - condition: outdated
      - reference: broken
