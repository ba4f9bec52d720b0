# Each pod is admitted on its own, so as many run as there is quota for.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inference
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  replicas: 2
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "infinity"]
        resources:
          requests: {cpu: 500m, memory: 256Mi}
