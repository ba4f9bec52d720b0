# One pod. It waits behind a scheduling gate, and is deleted if it is preempted.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  restartPolicy: Never
  containers:
  - name: main
    image: busybox:1.37
    command: [sleep, "30"]
    resources:
      requests: {cpu: 500m, memory: 256Mi}
