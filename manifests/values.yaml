# docs/installing.md describes these. values.schema.json refuses any other key.
image:
  # No image is published. hack/publish-image makes yours.
  repository: berth
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:…. It outranks the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2
resources:
  requests: {cpu: 250m, memory: 128Mi}
  limits: {memory: 2Gi}

nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Default: the replicas prefer different nodes.
topologySpreadConstraints: []
# The chart's own class evicts nothing. With system-cluster-critical, a rollout on full nodes evicts running jobs.
priorityClassName: berth

podAnnotations: {}
podLabels: {}
# Added to the pod's securityContext, which has no fixed user.
podSecurityContext: {}
# For HTTPS_PROXY and NO_PROXY.
env: []
logLevel: info
logFormat: text

# Merged into the Configuration in config.yaml. A list replaces the one there.
configuration: {}

crds:
  # An uninstall keeps them, and their objects.
  install: true

certManager:
  # Has cert-manager provide the webhooks' certificate, in place of Berth itself.
  enabled: false

visibility:
  # Registers the API through which the daemon answers kueuectl, `berth queues` and `berth explain`. While no replica is
  # ready, the deletion of a namespace then waits.
  enabled: false

serviceMonitor:
  enabled: false
  labels: {}
  # Default: Prometheus' own.
  interval: ""

networkPolicy:
  enabled: false
  # NetworkPolicyPeers. An empty list lets anyone in. The API server must be among those that reach the webhooks,
  # who may reach the visibility API too.
  webhookFrom: []
  metricsFrom: []
