# It holds the quota of one cluster until it is deleted. Put in your own application.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: model
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  serveConfigV2: |
    applications:
    - name: model
      import_path: model:app
  # Any other strategy would start a second cluster, for which there is no room.
  upgradeStrategy: {type: None}
  rayClusterConfig:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: ray-head
            image: rayproject/ray:2.46.0
            resources:
              requests: {cpu: 1, memory: 2Gi}
    workerGroupSpecs:
    - groupName: workers
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {}
      template:
        spec:
          containers:
          - name: ray-worker
            image: rayproject/ray:2.46.0
            resources:
              requests: {cpu: 1, memory: 1Gi}
