# Two pods with 4 GPUs each, which must share a rack.
apiVersion: batch/v1
kind: Job
metadata:
  name: walk
  namespace: robotics
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  parallelism: 2
  completions: 2
  template:
    metadata:
      annotations:
        kueue.x-k8s.io/podset-required-topology: example.com/rack
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3600"]
        resources:
          limits: {nvidia.com/gpu: 4}
