# All replicas are admitted at once. To change their number, scale to 0 first.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: index
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  replicas: 2
  selector:
    matchLabels: {app: index}
  template:
    metadata:
      labels: {app: index}
    spec:
      containers:
      - name: main
        image: busybox:1.37
        command: [sleep, "infinity"]
        resources:
          requests: {cpu: 500m, memory: 256Mi}
