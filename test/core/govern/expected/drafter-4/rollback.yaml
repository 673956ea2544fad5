version: 1
path: incidents/2026/03/10/cart-fdf921/1/proposal.yaml
environment: production
mode: live
service:
  name: cart
  workload:
    kind: Deployment
    namespace: shop
    name: cart
failureClass: bad-deploy
confidence: 0.79
action: roll-back
parameters: {}
steps:
  - verb: rollback
    target:
      kind: Deployment
      namespace: shop
      name: cart
      uid: c7f59fe6-622c-1e51-95f9-696027a18ce7
    path:
      - spec
      - template
    before:
      revision: 2
      digest: 05189e1f5f6c179f
      images:
        - shop/cart:1.1.0
    after:
      revision: 1
      digest: 8dfda418bf197bd0
      images:
        - shop/cart:1.0.0
blast: medium
onMiss: stay
success:
  query:
    name: error-rate
    promql: shop_error_ratio{service="cart"}
  unit: ratio
  comparison: below
  threshold: 0.01
  window: 5m
  sustain: 1m
prediction:
  clears:
    - HighErrorRate
  baseline: 0.42
  forecast:
    within: 2m
    value: 0.0042
    authored:
      within: 2m
      value: 0.0042
    adjustedFor: []
  pods:
    before: 2
    after: 2
    replaced: 2
    ready: 2
    least: 2
    waves: 2
    blocked: 0
  disturbed:
    - service: checkout
      as: caller
      path:
        - checkout
        - cart
    - service: frontend
      as: caller
      path:
        - frontend
        - cart
  exposed: []
  record:
    runs: 0
    worked: 0
    returned: 0
  unread: []
basis: f418902d142a36bfb42f49fffb3fba623773c3c0
proposedAt: 2026-03-10T03:20:20.000Z
expiresAt: 2026-03-10T05:20:20.000Z
