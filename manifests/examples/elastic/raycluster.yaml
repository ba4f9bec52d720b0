# Ray's autoscaler adds and removes workers, and the queue is charged for those that there are.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: growing
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
  annotations:
    kueue.x-k8s.io/elastic-job: "true"
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    template:
      spec:
        containers:
        - name: head
          image: rayproject/ray:2.46.0
          resources:
            requests: {cpu: 1, memory: 2Gi}
  workerGroupSpecs:
  - groupName: workers
    replicas: 1
    minReplicas: 1
    maxReplicas: 4
    template:
      spec:
        containers:
        - name: worker
          image: rayproject/ray:2.46.0
          resources:
            requests: {cpu: 1, memory: 2Gi}
