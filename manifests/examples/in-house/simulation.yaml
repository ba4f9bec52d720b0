# One coordinator, and 2 × 2 pods for the region.
apiVersion: example.com/v1
kind: Simulation
metadata:
  name: tides
  namespace: default
  labels:
    kueue.x-k8s.io/queue-name: experiments
spec:
  coordinator:
    spec:
      containers:
      - name: main
        image: example.com/simulator:1
        resources:
          requests: {cpu: 1}
  regions:
  - name: north
    cells: 2
    podsPerCell: 2
    seed: 7
    template:
      spec:
        containers:
        - name: main
          image: example.com/simulator:1
          resources:
            requests: {cpu: 1}
