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
      # Add your own alerts for failing or slow requests here.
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
            'KubeContainerWaiting',
          ]
    against:
      - log: dependency-errors
      - anomaly: [traffic]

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
    against:
      - log: dependency-errors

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
      - alert: [CPUThrottlingHigh, '*Overload*', '*Saturat*', '*HighCpu*', '*HighLoad*']
      - workload: healthy
    predicts:
      - anomaly: [traffic, saturation]

  - name: stuck-process
    description: Pods are running but have stopped serving, and no release explains it.
    requires:
      - workload: running-but-unready
    supports:
      - event: [Unhealthy]
    against:
      - change: config
      - log: dependency-errors
    unless:
      - workload: recent-rollout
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

  - name: scaled-to-zero
    description: The service has no replicas, and something needs it.
    requires:
      - workload: scaled-to-zero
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
          ]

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

  - name: unreachable-dependency
    description: The service cannot reach something that it calls.
    requires:
      - log: dependency-errors
    supports:
      - workload: crash-looping
      - workload: running-but-unready
      - event: [BackOff, Unhealthy]
      - anomaly: [errors, latency]
