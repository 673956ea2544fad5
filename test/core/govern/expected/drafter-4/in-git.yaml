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
    manifests:
      repository: gitops
      syncWithin: 15m
    files:
      - file: app/catalog.yaml
        document:
          kind: Deployment
          name: catalog
        path:
          - spec
          - replicas
        before: 2
        after: 4
        spelling: "2"
    diff:
      - sign: " "
        text: app/catalog.yaml
      - sign: "-"
        text: "  replicas: 2 # enough, usually"
      - sign: +
        text: "  replicas: 4 # enough, usually"
    shows:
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
    replaced: 0
    ready: 2
    least: 2
    waves: 0
    blocked: 0
  disturbed: []
  exposed: []
  record:
    runs: 0
    worked: 0
    returned: 0
  unread: []
basis: 1fc8ae4f6fbd21f1176afd622344e01d3407021c
proposedAt: 2026-03-10T05:00:20.000Z
expiresAt: 2026-03-10T07:00:20.000Z
