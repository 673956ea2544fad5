environments:
  production:
    policy: default
    # context: my-cluster
    # namespaces: [shop]
    # prometheus: http://prometheus.monitoring:9090

# The tier of a workload that catalogs/services.yaml does not give one.
defaultTier: standard

# With this, only Pullcord's App publishes the required checks, and no workflow is needed.
# pullRequests: { checks: app }

# What to mask in alerts and evidence, beside the secrets that Pullcord knows by itself.
# redact: ['CUST-\d+']

# A model looks further than the built-in reasoner, and passes the same checks. Set PULLCORD_GEMINI_KEY.
# models: { diagnose: { provider: gemini } }
