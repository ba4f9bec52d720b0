apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reservations.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Reservation
    listKind: ReservationList
    plural: reservations
    singular: reservation
    shortNames: [resv]
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Start, type: string, jsonPath: .spec.start}
    - {name: Duration, type: string, jsonPath: .spec.duration}
    - {name: ClusterQueues, type: string, jsonPath: .spec.clusterQueues}
    - {name: Nodes, type: integer, jsonPath: .status.nodeCount}
    - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Active")].reason'}
    - {name: Reserved, type: string, jsonPath: '.status.conditions[?(@.type=="NodesReserved")].status'}
    - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="NodesReserved")].message'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A Reservation keeps nodes for some ClusterQueues at a set time, or for nobody as a maintenance window.
          It grants no quota.
        required: [spec]
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: Which nodes are kept, when, and for whom.
            type: object
            required: [start, duration]
            properties:
              start:
                description: When the nodes must be clear. What is still on them then is evicted whole.
                type: string
                format: date-time
              duration:
                description: How long they are kept, such as 4h or 2d.
                type: string
                maxLength: 32
                pattern: "^([0-9]+(\\.[0-9]+)?[smhd])+$"
              leadTime:
                description: From this long before the start, the nodes take no work that lacks a time limit.
                type: string
                default: 24h
                maxLength: 32
                pattern: "^([0-9]+(\\.[0-9]+)?[smhd])+$"
              nodes:
                description: How many of the matching nodes to keep. By default, all.
                type: integer
                format: int32
                minimum: 1
              clusterQueues:
                description: Who may use the nodes. None makes it a maintenance window.
                type: array
                maxItems: 256
                x-kubernetes-list-type: set
                items: {type: string, minLength: 1, maxLength: 253}
              nodeSelector:
                description: The nodes to choose from. By default, all.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  matchLabels:
                    description: The labels that a node must have.
                    type: object
                    additionalProperties: {type: string}
                  matchExpressions:
                    description: Further requirements, which must all hold.
                    type: array
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: {type: string, description: The label.}
                        operator:
                          description: How the label relates to the values.
                          type: string
                          enum: [In, NotIn, Exists, DoesNotExist]
                        values: {type: array, items: {type: string}, description: The values for In and NotIn.}
          status:
            description: What Berth keeps for it.
            type: object
            properties:
              nodes: {type: array, items: {type: string}, description: The nodes that are kept.}
              nodeCount: {type: integer, format: int32, description: Their number.}
              conditions:
                description: >-
                  NodesReserved says whether it has all the nodes that it asks for, and if not, why.
                  Active says whether its time has come.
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
                    message: {type: string, maxLength: 32768, description: The cause in words.}
                    lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
                    observedGeneration: {type: integer, format: int64, description: The generation that it is about.}
