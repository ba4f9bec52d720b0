# A driver, and two Jobs of two workers each. All five pods are admitted together.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: sweep
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  replicatedJobs:
  - name: driver
    replicas: 1
    template:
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
                requests: {cpu: 500m, memory: 512Mi}
  - name: workers
    replicas: 2
    template:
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
                requests: {cpu: 1, memory: 1Gi}
