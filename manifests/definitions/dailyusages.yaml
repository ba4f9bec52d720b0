apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: dailyusages.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: DailyUsage
    listKind: DailyUsageList
    plural: dailyusages
    singular: dailyusage
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Until, type: string, jsonPath: .until}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A DailyUsage has what admitted Workloads used on one day in UTC, which is its name. Berth writes it, and
          `berth usage` adds it up.
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          until:
            description: The time up to which the tallies are counted. After it, each runs on at its rate.
            type: string
            format: date-time
          tallies:
            description: One for each ClusterQueue, namespace, flavor and resource that was used.
            type: array
            x-kubernetes-list-type: atomic
            items:
              type: object
              required: [clusterQueue, namespace, flavor, resource, used]
              properties:
                clusterQueue: {type: string, description: The ClusterQueue that admitted the Workloads.}
                namespace: {type: string, description: The namespace of the Workloads.}
                flavor: {type: string, description: The ResourceFlavor that they were given.}
                resource: {type: string, description: "Such as cpu or nvidia.com/gpu."}
                used: {type: string, description: "A number of seconds of one core, byte or piece."}
                lost: {type: string, description: "In the same unit, the runs that an eviction ended on this day."}
                rate: {type: string, description: "The quantity that was in use at `until`."}
