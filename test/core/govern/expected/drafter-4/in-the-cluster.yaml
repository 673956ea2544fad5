version: 1
path: incidents/2026/03/10/catalog-1b597d/1/proposal.yaml
environment: production
mode: live
service:
  name: catalog
  workload:
    kind: Deployment
    namespace: shop
    name: catalog
failureClass: overload
confidence: 0.79
action: fix
parameters: {}
steps:
  - verb: scale
    target:
      kind: Deployment
      namespace: shop
      name: catalog
      uid: 52cec2d8-93eb-b275-9cc9-c61e717765f4
    path:
      - spec
      - replicas
    before: 2
    after: 4
  - verb: setResources
    target:
      kind: Deployment
      namespace: shop
      name: catalog
      uid: 52cec2d8-93eb-b275-9cc9-c61e717765f4
    path:
      - spec
      - template
      - spec
      - containers
      - name: catalog
      - resources
      - limits
      - memory
    before: null
    after: 1Gi
    creates: 2
  - verb: setEnv
    target:
      kind: Deployment
      namespace: shop
      name: catalog
      uid: 52cec2d8-93eb-b275-9cc9-c61e717765f4
    path:
      - spec
      - template
      - spec
      - containers
      - name: catalog
      - env
      - name: MODE
      - value
    before: null
    after: lean
    creates: 2
  - verb: setConfig
    target:
      kind: ConfigMap
      namespace: shop
      name: settings
      uid: cd63d15a-67d3-4225-0901-9b22e6e046e3
    path:
      - data
      - flags.json
    within:
      - rate
    before: 1
    after: 0.25
    spelling: "1.0"
  - verb: cordon
    target:
      kind: Node
      namespace: ""
      name: node-1
      uid: 43b6d4e9-f5e8-92f2-45dd-b3596161b42f
    path:
      - spec
      - unschedulable
    before: null
    after: true
  - verb: restart
    target:
      kind: Deployment
      namespace: shop
      name: catalog
      uid: 52cec2d8-93eb-b275-9cc9-c61e717765f4
    path:
      - spec
      - template
      - metadata
      - annotations
      - kubectl.kubernetes.io/restartedAt
    before: null
    after: the time of the claim
  - verb: exec
    target:
      kind: Deployment
      namespace: shop
      name: catalog
      uid: 52cec2d8-93eb-b275-9cc9-c61e717765f4
    container: catalog
    argv:
      - warm
    timeout: 30s
    reverse:
      - cool
blast: low
onMiss: undo
success:
  query:
    name: saturation
    promql: shop_saturation{service="catalog"}
  unit: ratio
  comparison: below
  threshold: 0.7
  window: 5m
  sustain: 1m
prediction:
  clears:
    - HighSaturation
  baseline: 1.2
  forecast: null
  pods:
    before: 2
    after: 4
    replaced: 2
    ready: 2
    least: 2
    waves: 1
    blocked: 0
  disturbed:
    - service: frontend
      as: caller
      path:
        - frontend
        - catalog
  exposed: []
  record:
    runs: 0
    worked: 0
    returned: 0
  unread: []
basis: 163a6f63ca55170c4729e71077a425a3558cc86e
proposedAt: 2026-03-10T05:00:20.000Z
expiresAt: 2026-03-10T07:00:20.000Z
