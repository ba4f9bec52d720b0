# Two nodes of Kubeflow Trainer's PyTorch runtime. The pod templates come from that runtime, so it must be installed.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: fine-tune
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  runtimeRef:
    name: torch-distributed
  trainer:
    numNodes: 2
    command: [sleep, "30"]
    resourcesPerNode:
      requests: {cpu: 1, memory: 2Gi}
