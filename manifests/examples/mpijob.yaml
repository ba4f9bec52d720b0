# The launcher is made last, and its room is held until then. Put in your own image, with sshd for the workers.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: mpi
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  launcherCreationPolicy: WaitForWorkersReady
  mpiReplicaSpecs:
    Launcher:
      replicas: 1
      template:
        spec:
          containers:
          - name: mpi
            image: example.com/mpi-program:1
            command: [mpirun, -n, "2", /program]
            resources:
              requests: {cpu: 500m, memory: 512Mi}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
          - name: mpi
            image: example.com/mpi-program:1
            resources:
              requests: {cpu: 1, memory: 1Gi}
