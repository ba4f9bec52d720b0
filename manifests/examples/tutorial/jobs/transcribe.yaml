# Two pods with 4 GPUs each.
apiVersion: batch/v1
kind: Job
metadata:
  name: transcribe
  namespace: speech
  labels:
    kueue.x-k8s.io/queue-name: batch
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
