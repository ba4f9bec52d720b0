apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: localqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: LocalQueue
    listKind: LocalQueueList
    plural: localqueues
    singular: localqueue
    shortNames: [queue, queues, lq]
  # Never called. kustomization.yaml says why it is here.
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: berth-system, name: berth-webhook}}}
  versions:
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: ClusterQueue, type: string, jsonPath: .spec.clusterQueue}
    - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
    - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A LocalQueue is a namespace's way into a ClusterQueue. A job names it in the label kueue.x-k8s.io/queue-name.
          One named default takes the namespace's jobs that have no such label.
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: Where the queue leads.
            type: object
            properties:
              clusterQueue:
                description: The ClusterQueue whose quota its Workloads use. Immutable.
                type: string
                maxLength: 253
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: is immutable}
              stopPolicy:
                description: >-
                  Hold stops admission and takes back quota from Workloads that are not yet admitted.
                  HoldAndDrain also evicts the admitted ones.
                type: string
                enum: [None, Hold, HoldAndDrain]
                default: None
              fairSharing:
                description: How past usage counts, if the ClusterQueue's admissionScope orders by it.
                type: object
                properties:
                  weight:
                    description: The share relative to the ClusterQueue's other LocalQueues. Zero, or more than 1n.
                    x-kubernetes-int-or-string: true
                    pattern:
                      '^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                    default: 1
          status:
            description: Whether the queue admits, and what its Workloads hold. Written by Berth.
            type: object
            properties:
              conditions:
                description: Active says whether the queue admits Workloads, and if not, why.
                type: array
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string, minLength: 1, maxLength: 316, description: What the condition is about.}
                    status: {type: string, enum: ["True", "False", Unknown], description: Whether it holds.}
                    reason: {type: string, minLength: 1, maxLength: 1024, description: The cause as one CamelCase word.}
                    message: {type: string, maxLength: 32768, description: The cause in full.}
                    lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
                    observedGeneration:
                      description: The generation it describes.
                      type: integer
                      format: int64
                      minimum: 0
              pendingWorkloads:
                description: Workloads that wait for quota.
                type: integer
                format: int32
              reservingWorkloads:
                description: Unfinished Workloads that hold quota.
                type: integer
                format: int32
              admittedWorkloads:
                description: Unfinished Workloads that are admitted.
                type: integer
                format: int32
              flavorsReservation:
                description: The quota that Workloads hold, admitted or not, by flavor.
                type: array
                maxItems: 256
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: &usage
                  type: object
                  required: [name, resources]
                  properties:
                    name: {type: string, maxLength: 253, description: The flavor.}
                    resources:
                      description: The amount of each of its resources.
                      type: array
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string, description: The resource.}
                          total: {x-kubernetes-int-or-string: true, description: The whole amount.}
              flavorsUsage:
                description: The quota that admitted Workloads hold, by flavor.
                type: array
                maxItems: 256
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: *usage
              fairSharing:
                description: Past usage, if the Configuration has admissionFairSharing.
                type: object
                required: [weightedShare]
                properties:
                  weightedShare:
                    description: Usage above nominal quota divided by weight.
                    type: integer
                    format: int64
                  admissionFairSharingStatus:
                    description: The queue's past usage.
                    type: object
                    required: [consumedResources, lastUpdate]
                    properties:
                      consumedResources:
                        description: A decaying average of each resource's usage.
                        type: object
                        additionalProperties: {x-kubernetes-int-or-string: true}
                      lastUpdate: {type: string, format: date-time, description: When usage was last sampled.}
