# What a user submits: ordinary Jobs with a queue label. They ask for 9 CPUs of the queue's 6, so not all run at once.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          requests: {cpu: 2, memory: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          requests: {cpu: 1, memory: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  parallelism: 1
  completions: 1
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          requests: {cpu: 2, memory: 1Gi}
