apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterqueues.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ClusterQueue
    listKind: ClusterQueueList
    plural: clusterqueues
    singular: clusterqueue
    shortNames: [cq]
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
    - {name: Cohort, type: string, jsonPath: .spec.cohortName}
    - {name: Strategy, type: string, jsonPath: .spec.queueingStrategy, priority: 1}
    - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
    - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads, priority: 1}
    - {name: Stop Policy, type: string, jsonPath: .spec.stopPolicy}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A ClusterQueue is a pool of quota and the line of Workloads that wait for it. Users reach it through the
          LocalQueues in their namespaces.
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: The quota, who may use it, and in what order.
            type: object
            x-kubernetes-validations:
            - rule: >-
                has(self.cohortName) || !has(self.resourceGroups) || self.resourceGroups.all(group,
                group.flavors.all(flavor, flavor.resources.all(quota, !has(quota.borrowingLimit))))
              fieldPath: .resourceGroups
              message: a borrowingLimit needs a cohortName
            properties:
              cohortName:
                description: >-
                  The cohort whose members lend each other unused quota. It needs no Cohort object, unless it has quota
                  or a parent of its own.
                type: string
                maxLength: 253
                pattern: &name '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              fairSharing:
                description: How the cohort's spare quota is divided, if the Configuration has fairSharing.
                type: object
                properties:
                  weight:
                    description: The share relative to the cohort's other members. Zero, or more than 1n.
                    x-kubernetes-int-or-string: true
                    pattern: &quantity
                      '^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                    default: 1
              resourceGroups:
                description: >-
                  The queue's quota.
                  A pod set takes all the resources of one group from one flavor.
                  A resource or flavor may appear in one group only.
                type: array
                maxItems: 16
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [coveredResources, flavors]
                  x-kubernetes-validations:
                  - rule: self.flavors.all(flavor, size(flavor.resources) == size(self.coveredResources))
                    fieldPath: .flavors
                    message: each flavor must list as many resources as coveredResources has
                  properties:
                    coveredResources:
                      description: The group's resources, such as cpu, memory, pods or nvidia.com/gpu.
                      type: array
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: atomic
                      items: {type: string}
                    flavors:
                      description: The flavors that provide these resources, in the order in which they are tried.
                      type: array
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name, resources]
                        properties:
                          name:
                            description: The name of a ResourceFlavor.
                            type: string
                            maxLength: 253
                            pattern: *name
                          resources:
                            description: One quota for each of coveredResources, in the same order.
                            type: array
                            minItems: 1
                            maxItems: 64
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys: [name]
                            items:
                              type: object
                              required: [name, nominalQuota]
                              properties:
                                name: {type: string, description: The resource.}
                                nominalQuota:
                                  description: The amount that is the queue's own.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
                                borrowingLimit:
                                  description: >-
                                    The most that it may use above nominalQuota. Unlimited if left out. Needs a
                                    cohortName.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
                                lendingLimit:
                                  description: >-
                                    The most of nominalQuota that others may borrow. All if left out. Needs a
                                    cohortName.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
              queueingStrategy:
                description: >-
                  Workloads are ordered by priority, then age. Under StrictFIFO, one that cannot be admitted blocks
                  those behind it. Under BestEffortFIFO they may pass.
                type: string
                enum: [StrictFIFO, BestEffortFIFO]
                default: BestEffortFIFO
              namespaceSelector:
                description: The namespaces whose Workloads may be admitted. {} is all of them. Left out, it is none.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  matchLabels:
                    description: Labels that the namespace must have.
                    type: object
                    additionalProperties: {type: string}
                  matchExpressions:
                    description: Tests that the namespace's labels must all pass.
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: {type: string, description: The label.}
                        operator: {type: string, description: "In, NotIn, Exists or DoesNotExist."}
                        values:
                          description: Needed by In and NotIn, and not allowed otherwise.
                          type: array
                          x-kubernetes-list-type: atomic
                          items: {type: string}
              flavorFungibility:
                description: >-
                  Whether a flavor that fits only at a cost ends the search, or later flavors are tried first.
                type: object
                default: {}
                x-kubernetes-validations:
                - rule: >-
                    !has(self.preference) ||
                    (self.whenCanBorrow == 'TryNextFlavor' && self.whenCanPreempt == 'TryNextFlavor')
                  fieldPath: .preference
                  message: needs both whenCanBorrow and whenCanPreempt to be TryNextFlavor
                properties:
                  whenCanBorrow:
                    description: For a flavor that fits by borrowing.
                    type: string
                    enum: [MayStopSearch, TryNextFlavor]
                    default: MayStopSearch
                  whenCanPreempt:
                    description: For a flavor that fits by preempting.
                    type: string
                    enum: [MayStopSearch, TryNextFlavor]
                    default: TryNextFlavor
                  preference:
                    description: Which cost to choose when no flavor is free of both.
                    type: string
                    enum: [BorrowingOverPreemption, PreemptionOverBorrowing]
              preemption:
                description: Whom a waiting Workload may evict.
                type: object
                default: {}
                x-kubernetes-validations:
                - rule: >-
                    !has(self.borrowWithinCohort) || self.borrowWithinCohort.policy == 'Never' ||
                    self.reclaimWithinCohort != 'Never'
                  fieldPath: .borrowWithinCohort.policy
                  message: must be Never while reclaimWithinCohort is Never
                properties:
                  withinClusterQueue:
                    description: Which Workloads of this queue may be evicted.
                    type: string
                    enum: [Never, LowerPriority, LowerOrNewerEqualPriority]
                    default: Never
                  reclaimWithinCohort:
                    description: Which Workloads of borrowing queues may be evicted to get nominal quota back.
                    type: string
                    enum: [Never, LowerPriority, Any]
                    default: Never
                  borrowWithinCohort:
                    description: Whether a Workload that must itself borrow may evict other queues' Workloads.
                    type: object
                    default: {}
                    properties:
                      policy:
                        description: Which of them may be evicted.
                        type: string
                        enum: [Never, LowerPriority]
                        default: Never
                      maxPriorityThreshold:
                        description: The highest priority that may be evicted so.
                        type: integer
                        format: int32
              admissionChecksStrategy:
                description: Checks that a Workload must pass after it gets quota and before it is admitted.
                type: object
                required: [admissionChecks]
                properties:
                  admissionChecks:
                    description: The checks. The queue is inactive until each exists and is active.
                    type: array
                    minItems: 1
                    maxItems: 64
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      required: [name]
                      properties:
                        name: {type: string, minLength: 1, maxLength: 316, description: The name of an AdmissionCheck.}
                        onFlavors:
                          description: The flavors of this queue that the check applies to. All if left out.
                          type: array
                          maxItems: 64
                          x-kubernetes-list-type: set
                          items: {type: string, maxLength: 253, pattern: *name}
              stopPolicy:
                description: >-
                  Hold stops admission and takes back quota from Workloads that are not yet admitted.
                  HoldAndDrain also evicts the admitted ones.
                type: string
                enum: [None, Hold, HoldAndDrain]
                default: None
              admissionScope:
                description: How LocalQueues are ordered, if the Configuration has admissionFairSharing.
                type: object
                required: [admissionMode]
                properties:
                  admissionMode:
                    description: Whether LocalQueues that have used less go first.
                    type: string
                    enum: [UsageBasedAdmissionFairSharing, NoAdmissionFairSharing]
              concurrentAdmissionPolicy:
                description: For trying several flavors at once, which Berth does not act on. Immutable.
                type: object
                required: [migration]
                properties:
                  migration:
                    description: Whether an admitted Workload moves to an earlier flavor that becomes free.
                    type: object
                    required: [mode]
                    properties:
                      mode:
                        description: TryPreferredFlavors moves it, and RetainFirstAdmission does not.
                        type: string
                        enum: [TryPreferredFlavors, RetainFirstAdmission]
                      constraints:
                        description: Limits on such a move.
                        type: object
                        properties:
                          lastAcceptableFlavorName:
                            description: The last flavor that is worth moving to.
                            type: string
                            maxLength: 253
                            pattern: *name
          status:
            description: Whether the queue admits, and what it holds. Written by Berth.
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
              pendingWorkloads: {type: integer, format: int32, description: Workloads that wait for quota.}
              reservingWorkloads: {type: integer, format: int32, description: Unfinished Workloads that hold quota.}
              admittedWorkloads: {type: integer, format: int32, description: Unfinished Workloads that are admitted.}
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
                          borrowed: {x-kubernetes-int-or-string: true, description: The part above nominal quota.}
              flavorsUsage:
                description: The quota that admitted Workloads hold, by flavor.
                type: array
                maxItems: 256
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: *usage
              fairSharing:
                description: The present share, if the Configuration has fairSharing.
                type: object
                required: [weightedShare]
                properties:
                  weightedShare:
                    description: Usage above nominal quota divided by weight.
                    type: integer
                    format: int64
