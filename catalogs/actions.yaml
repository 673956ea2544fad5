# The only things that Pullcord can do to a cluster. Where several fit, the first is proposed.
actions:
  - name: roll-back
    description: Return the affected workload to its previous release.
    failureClasses: [bad-deploy]
    tiers: [critical, standard]
    blast: medium
    steps:
      - { verb: rollback, replaceStuckPods: true }
    success: { workload: healthy, window: 10m }
    forecast: { within: 5m }
    # Undoing a rollback would put the suspect release back.
    onMiss: stay

  - name: restore
    description: Undo the change that broke the service.
    failureClasses: [bad-deploy, config-error, bad-change, scaled-to-zero]
    tiers: [critical, standard]
    blast: medium
    steps:
      - verb: restore
        kinds:
          - Deployment
          - StatefulSet
          - DaemonSet
          - CronJob
          - ConfigMap
          - Service
          - Ingress
          - HTTPRoute
          - HorizontalPodAutoscaler
          - ServiceAccount
    success: { workload: healthy, window: 10m }
    forecast: { within: 5m }
    # Undoing a restore would put the suspect change back.
    onMiss: stay

  # Only a high-blast action deletes an object or loosens a limit. If that does not help, it is undone.
  # Add Node to put back a node's labels, which needs a permission for the whole cluster.
  - name: restore-high-blast
    description: Undo the change that broke the service, even by deleting an object or loosening a limit.
    failureClasses: [config-error, bad-change]
    tiers: [critical, standard]
    blast: high
    steps:
      - verb: restore
        kinds:
          - ResourceQuota
          - LimitRange
          - PodDisruptionBudget
          - CronJob
          - ConfigMap
          - Service
          - Ingress
          - HTTPRoute
          - HorizontalPodAutoscaler
    success: { workload: healthy, window: 10m }
    forecast: { within: 5m }

  - name: scale-up
    description: Add replicas to the affected workload.
    failureClasses: [overload, scaled-to-zero]
    tiers: [critical, standard]
    blast: low
    parameters:
      add: { min: 1, max: 5, default: 2 }
    steps:
      - { verb: scale, by: $add, limit: 30 }
    success: { workload: healthy, window: 10m }

  - name: raise-memory
    description: Raise the memory limit of the affected workload.
    failureClasses: [out-of-memory]
    tiers: [critical, standard]
    blast: medium
    parameters:
      percent: { min: 10, max: 100, default: 50 }
    steps:
      - { verb: setResources, resource: memory, byPercent: $percent, limit: 8Gi }
    success: { workload: healthy, window: 10m, sustain: 5m }

  - name: restart
    description: Replace the affected workload's pods, one rollout step at a time.
    failureClasses: [stuck-process, outdated-pods]
    tiers: [standard]
    blast: medium
    steps:
      - verb: restart
    success: { workload: healthy, window: 10m }
