# Two pods with 4 GPUs each, at a high priority.
apiVersion: batch/v1
kind: Job
metadata:
  name: hotfix
  namespace: speech
  labels:
    kueue.x-k8s.io/queue-name: batch
    kueue.x-k8s.io/priority-class: urgent
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3600"]
        resources:
          limits: {nvidia.com/gpu: 4}
