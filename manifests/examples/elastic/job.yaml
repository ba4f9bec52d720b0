# Runs four pods, and gives up as many as three of them to a preemptor. Edit spec.parallelism to resize it as it runs.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
  annotations:
    kueue.x-k8s.io/elastic-job: "true"
    berth.dev/min-pods: "1"
spec:
  parallelism: 4
  completions: 40
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "30"]
        resources:
          requests: {cpu: 1, memory: 1Gi}
