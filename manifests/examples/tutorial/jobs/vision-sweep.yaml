# Four Jobs of 2 GPUs each.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-1
  namespace: vision
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3600"]
        resources:
          limits: {nvidia.com/gpu: 2}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-2
  namespace: vision
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3600"]
        resources:
          limits: {nvidia.com/gpu: 2}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-3
  namespace: vision
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3600"]
        resources:
          limits: {nvidia.com/gpu: 2}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-4
  namespace: vision
  labels:
    kueue.x-k8s.io/queue-name: batch
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "3600"]
        resources:
          limits: {nvidia.com/gpu: 2}
