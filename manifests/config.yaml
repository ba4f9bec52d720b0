apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-config
  namespace: berth-system
data:
  # docs/configuration.md lists every key.
  config.yaml: |
    apiVersion: berth.dev/v1
    kind: Configuration
    health:
      healthProbeBindAddress: :8081
    webhook:
      port: 9443
    integrations:
      frameworks: [batch/job]
    scheduler:
      name: berth
      claimQueuedPods: true
