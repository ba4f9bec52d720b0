# Three pods that start together or not at all. Pods of one shape form one pod set.
apiVersion: v1
kind: Pod
metadata:
  name: ring-driver
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
    kueue.x-k8s.io/pod-group-name: ring
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox:1.37
    command: [sleep, "30"]
    resources:
      requests: {cpu: 250m, memory: 256Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: ring-worker-0
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
    kueue.x-k8s.io/pod-group-name: ring
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox:1.37
    command: [sleep, "30"]
    resources:
      requests: {cpu: 500m, memory: 256Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: ring-worker-1
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
    kueue.x-k8s.io/pod-group-name: ring
  annotations:
    kueue.x-k8s.io/pod-group-total-count: "3"
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox:1.37
    command: [sleep, "30"]
    resources:
      requests: {cpu: 500m, memory: 256Mi}
