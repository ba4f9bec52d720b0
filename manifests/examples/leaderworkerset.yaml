# Each replica is a group of one leader and two workers, and is admitted whole. It needs the LeaderWorkerSet operator.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: llm
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 3
    leaderTemplate:
      spec:
        containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "infinity"]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
    workerTemplate:
      spec:
        containers:
        - name: main
          image: busybox:1.37
          command: [sleep, "infinity"]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
