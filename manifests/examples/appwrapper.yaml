# A Job and the Service that it needs. Neither exists until both workers are admitted.
apiVersion: workload.codeflare.dev/v1beta2
kind: AppWrapper
metadata:
  name: bundle
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  components:
  - template:
      apiVersion: v1
      kind: Service
      metadata:
        name: bundle
      spec:
        clusterIP: None
        selector: {batch.kubernetes.io/job-name: bundle}
  - template:
      apiVersion: batch/v1
      kind: Job
      metadata:
        name: bundle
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
