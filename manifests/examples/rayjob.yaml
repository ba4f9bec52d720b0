# The head, the workers and the submitter are admitted together.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: survey
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  entrypoint: python -c "import ray; ray.init(); print(ray.cluster_resources())"
  submissionMode: K8sJobMode
  # Required, since the quota is given back when the job ends.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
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
