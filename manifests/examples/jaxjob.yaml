# Each role is a pod set. Put in your own image and command; the operator wants the container named jax.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: jax
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 4
      template:
        spec:
          containers:
          - name: jax
            image: busybox:1.37
            command: [sleep, "30"]
            resources:
              requests: {cpu: 1, memory: 1Gi}
