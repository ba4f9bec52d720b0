# Set both starts before you apply this.
# A maintenance window: nothing runs on rack a for four hours.
apiVersion: berth.dev/v1
kind: Reservation
metadata:
  name: firmware
spec:
  start: "2027-03-01T06:00:00Z"
  duration: 4h
  nodeSelector:
    matchLabels: {example.com/rack: a}
---
# Any two nodes, for one ClusterQueue of ../queues.yaml.
apiVersion: berth.dev/v1
kind: Reservation
metadata:
  name: deadline
spec:
  start: "2027-05-10T00:00:00Z"
  duration: 3d
  nodes: 2
  clusterQueues: [research]
