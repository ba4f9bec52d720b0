apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-config
  namespace: berth-system
  labels:
    # Lets an upgrade leave out this object, and so keep what has been edited in the cluster.
    app.kubernetes.io/component: config
data:
  # docs/configuration.md lists every key.
  config.yaml: |
    apiVersion: berth.dev/v1
    kind: Configuration
    health:
      healthProbeBindAddress: :8081
    metrics:
      bindAddress: :8443
    leaderElection:
      leaderElect: true
    webhook:
      port: 9443
    integrations:
      # A kind whose CRD is not installed costs nothing.
      frameworks:
      - batch/job
      - pod
      - deployment
      - statefulset
      - leaderworkerset.x-k8s.io/leaderworkerset
      - jobset.x-k8s.io/jobset
      - kubeflow.org/jaxjob
      - kubeflow.org/mpijob
      - kubeflow.org/paddlejob
      - kubeflow.org/pytorchjob
      - kubeflow.org/tfjob
      - kubeflow.org/xgboostjob
      - ray.io/raycluster
      - ray.io/rayjob
      - ray.io/rayservice
      - sparkoperator.k8s.io/sparkapplication
      - trainer.kubeflow.org/trainjob
      - workload.codeflare.dev/appwrapper
    scheduler:
      name: berth
      claimQueuedPods: true
