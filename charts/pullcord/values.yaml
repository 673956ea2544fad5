# Required: the operations repository, such as https://github.com/acme/ops.
repository: ''

# Required: the name of a Secret in this namespace, whose keys become environment variables. It holds
# PULLCORD_APP_ID, PULLCORD_PRIVATE_KEY and PULLCORD_ALERT_TOKEN, and any other secret.
existingSecret: ''

# The key of existingSecret from which replicas derive the hashes that stand for passwords in records.
# When its value changes, a fix that holds such a hash can no longer run or be reverted. To outlast a
# new key for the App, add a random one to the Secret, and name that.
journalKeyFrom: PULLCORD_PRIVATE_KEY

# `pullcord rbac --values` prints these five, so that the rights fit what the process does.
environment: ''
context: ''
only: []
lease: false
rbac:
  roles: []

# More than one needs `pullcord rbac --values --lease`.
replicas: 1

image:
  # A released chart names its own image. From a checkout, build the Dockerfile and name yours.
  repository: ''
  # By default, the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Each replica's alert spool, journal and clones.
persistence:
  # Without a volume, alerts that were acknowledged but are not yet in git go when their pod does.
  enabled: true
  size: 5Gi
  # By default, the cluster's default class.
  storageClass: ''

service:
  type: ClusterIP
  port: 9480

# Both need the Prometheus Operator. `labels` are what your Prometheus selects them by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# The rest is passed to Kubernetes as it is.
resources:
  requests: { cpu: 100m, memory: 256Mi }
  limits: { memory: 1Gi }
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
terminationGracePeriodSeconds: 60
env: []
volumes: []
volumeMounts: []
podAnnotations: {}
priorityClassName: ''
nodeSelector: {}
tolerations: []
