# Each role is a pod set. Put in your own image and command; the operator wants the container named xgboost.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: xgboost
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
          - name: xgboost
            image: busybox:1.37
            command: [sleep, "30"]
            resources:
              requests: {cpu: 500m, memory: 512Mi}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: xgboost
            image: busybox:1.37
            command: [sleep, "30"]
            resources:
              requests: {cpu: 1, memory: 1Gi}
