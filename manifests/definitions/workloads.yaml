# The API server checks this schema on each of Berth's writes, so it is kept light: the pod template is opaque, and
# the rules for what others write to the status, or change while quota is reserved, are left to the webhook.
# What one writer sets whole is atomic, which keeps managedFields short: every write and watch copies those many times.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloads.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Namespaced
  names:
    kind: Workload
    listKind: WorkloadList
    plural: workloads
    singular: workload
    shortNames: [kwl, kueueworkload, kueueworkloads]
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
    selectableFields:
    - jsonPath: .status.admission.clusterQueue
    additionalPrinterColumns:
    - {name: Queue, type: string, jsonPath: .spec.queueName}
    - {name: Reserved in, type: string, jsonPath: .status.admission.clusterQueue}
    - {name: Admitted, type: string, jsonPath: ".status.conditions[?(@.type=='Admitted')].status"}
    - {name: Finished, type: string, jsonPath: ".status.conditions[?(@.type=='Finished')].status"}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A Workload is a request for quota for a group of pods that start together. Berth makes one for each queued
          job. Its conditions say why it waits, or where it runs.
        required: [spec]
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: The pods, their queue and their priority.
            type: object
            required: [podSets]
            x-kubernetes-validations:
            - rule: "!has(self.priorityClassRef) || has(self.priority)"
              fieldPath: .priority
              message: is required when priorityClassRef is set
            properties:
              queueName:
                description: A LocalQueue in the same namespace. Immutable while quota is reserved.
                type: string
                maxLength: 253
                pattern: &name '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              active:
                description: False stops the job and keeps it out of its queue. True queues it again.
                type: boolean
                default: true
              priority:
                description: Higher goes first in the queue. Zero if left out.
                type: integer
                format: int32
              priorityClassRef:
                description: The class that the priority comes from.
                type: object
                required: [group, kind, name]
                x-kubernetes-validations:
                - rule: (self.group == 'kueue.x-k8s.io') == (self.kind == 'WorkloadPriorityClass')
                  fieldPath: .kind
                  message: must be WorkloadPriorityClass in kueue.x-k8s.io, or PriorityClass in scheduling.k8s.io
                properties:
                  group: {type: string, enum: [kueue.x-k8s.io, scheduling.k8s.io], description: The class's API group.}
                  kind: {type: string, enum: [WorkloadPriorityClass, PriorityClass], description: The class's kind.}
                  name: {type: string, maxLength: 253, pattern: *name, description: The class's name.}
              maximumExecutionTimeSeconds:
                description: The Workload is deactivated once it has been admitted this long in all.
                type: integer
                format: int32
                minimum: 1
              podSets:
                description: >-
                  Groups of identical pods. While quota is reserved, nothing may change but a count, downwards.
                type: array
                minItems: 1
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [template]
                  x-kubernetes-validations:
                  - rule: "!has(self.minCount) || self.minCount <= self.count"
                    fieldPath: .minCount
                    message: must not exceed count
                  properties:
                    name:
                      description: The pod set's name, by which the status refers to it.
                      type: string
                      maxLength: 63
                      pattern: &label '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                      default: main
                    count: {type: integer, format: int32, minimum: 0, default: 1, description: The number of pods.}
                    minCount:
                      description: The fewest pods worth starting when not all fit. Only one pod set may have it.
                      type: integer
                      format: int32
                      minimum: 0
                    template:
                      description: A pod template. See kubectl explain podtemplate.template.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-map-type: atomic
                    topologyRequest:
                      description: How close together the pods should be.
                      type: object
                      properties:
                        required: {type: string, maxLength: 63, description: A level whose one domain must hold all.}
                        preferred: {type: string, maxLength: 63, description: A level whose one domain should hold all.}
                        unconstrained: {type: boolean, description: The pods may go wherever there is room.}
                        podIndexLabel: {type: string, maxLength: 317, description: The label that holds a pod's rank.}
                        subGroupIndexLabel: {type: string, maxLength: 317, description: The label of a pod's subgroup.}
                        subGroupCount: {type: integer, format: int32, description: The number of subgroups.}
                        podSetGroupName: {type: string, maxLength: 256, description: Joins pod sets that go together.}
                        podSetSliceRequiredTopology:
                          description: A level whose one domain must hold each slice.
                          type: string
                          maxLength: 63
                        podSetSliceSize: {type: integer, format: int32, description: The number of pods in a slice.}
                        podsetSliceRequiredTopologyConstraints:
                          description: Slices within slices, the widest first.
                          type: array
                          maxItems: 3
                          x-kubernetes-list-type: atomic
                          items:
                            type: object
                            required: [topology, size]
                            properties:
                              topology: {type: string, minLength: 1, maxLength: 63, description: The slice's level.}
                              size: {type: integer, format: int32, minimum: 1, description: Its number of pods.}
              preemptionGates:
                description: Gates that must open before the Workload may preempt. Berth does not act on them.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, minLength: 1, maxLength: 63, description: The gate.}
          status:
            description: How far the Workload has come.
            type: object
            properties:
              conditions:
                description: QuotaReserved, Admitted, PodsReady, Evicted, Requeued, DeactivationTarget and Finished.
                type: array
                maxItems: 16
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  x-kubernetes-map-type: atomic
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
              admission:
                description: The quota that the Workload holds. It may be set or cleared, but not edited.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  clusterQueue:
                    description: The queue that is charged.
                    type: string
                    maxLength: 253
                    pattern: *name
                  podSetAssignments:
                    description: What each pod set was given.
                    type: array
                    maxItems: 18
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [name]
                    items:
                      type: object
                      properties:
                        name:
                          description: The pod set.
                          type: string
                          maxLength: 63
                          pattern: *label
                          default: main
                        count:
                          description: The number of pods admitted.
                          type: integer
                          format: int32
                          minimum: 0
                        flavors:
                          description: The flavor of each resource.
                          type: object
                          additionalProperties: {type: string, maxLength: 253}
                        resourceUsage:
                          description: The amount of each resource, for the whole pod set.
                          type: object
                          additionalProperties: {x-kubernetes-int-or-string: true}
                        delayedTopologyRequest:
                          description: Whether a topologyAssignment is still to come. Berth does not write it.
                          type: string
                          enum: [Pending, Ready]
                        topologyAssignment:
                          description: The number of pods in each topology domain, in the order of their ranks.
                          type: object
                          required: [levels, slices]
                          properties:
                            levels:
                              description: The node labels that name a domain.
                              type: array
                              minItems: 1
                              maxItems: 16
                              x-kubernetes-list-type: atomic
                              items: {type: string, maxLength: 317}
                            slices:
                              description: Runs of domains.
                              type: array
                              maxItems: 1000
                              x-kubernetes-list-type: atomic
                              items:
                                type: object
                                required: [domainCount, valuesPerLevel, podCounts]
                                properties:
                                  domainCount:
                                    description: The run's length.
                                    type: integer
                                    format: int32
                                    minimum: 1
                                  valuesPerLevel:
                                    description: For each level, the domains' label values.
                                    type: array
                                    minItems: 1
                                    maxItems: 16
                                    x-kubernetes-list-type: atomic
                                    items:
                                      type: object
                                      minProperties: 1
                                      maxProperties: 1
                                      properties:
                                        universal: {type: string, maxLength: 63, description: One value for all.}
                                        individual:
                                          description: A value for each domain, made of prefix, root and suffix.
                                          type: object
                                          required: [roots]
                                          properties:
                                            prefix: {type: string, maxLength: 63, description: The shared start.}
                                            suffix: {type: string, maxLength: 63, description: The shared end.}
                                            roots:
                                              description: The part that differs.
                                              type: array
                                              minItems: 1
                                              maxItems: 100000
                                              x-kubernetes-list-type: atomic
                                              items: {type: string, maxLength: 63}
                                  podCounts:
                                    description: The number of pods in the domains.
                                    type: object
                                    minProperties: 1
                                    maxProperties: 1
                                    properties:
                                      universal: {type: integer, format: int32, minimum: 1, description: One for all.}
                                      individual:
                                        description: One for each domain.
                                        type: array
                                        minItems: 1
                                        maxItems: 100000
                                        x-kubernetes-list-type: atomic
                                        items: {type: integer, format: int32, minimum: 1}
              admissionChecks:
                description: The checks that apply. Berth lists them, and their controllers set their state.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, state, message, lastTransitionTime]
                  properties:
                    name: {type: string, minLength: 1, maxLength: 316, description: The AdmissionCheck.}
                    state:
                      description: >-
                        All must be Ready for admission. Retry requeues the Workload; Rejected deactivates it.
                      type: string
                      enum: [Pending, Ready, Retry, Rejected]
                    message: {type: string, maxLength: 32768, description: Why it is in this state.}
                    lastTransitionTime: {type: string, format: date-time, description: When the state last changed.}
                    requeueAfterSeconds:
                      description: With Retry, how long after lastTransitionTime the Workload is queued again.
                      type: integer
                      format: int32
                      minimum: 0
                    retryCount: {type: integer, format: int32, minimum: 0, description: The number of retries so far.}
                    podSetUpdates:
                      description: >-
                        Additions to the job's pod templates when it starts. Immutable while the check is Ready.
                      type: array
                      maxItems: 18
                      x-kubernetes-list-type: atomic
                      items:
                        type: object
                        required: [name]
                        properties:
                          name: {type: string, maxLength: 63, description: The pod set.}
                          labels: {type: object, additionalProperties: {type: string}, description: Labels to add.}
                          annotations:
                            description: Annotations to add.
                            type: object
                            additionalProperties: {type: string}
                          nodeSelector:
                            description: Node labels to add.
                            type: object
                            additionalProperties: {type: string}
                          tolerations:
                            description: Tolerations to add.
                            type: array
                            maxItems: 8
                            x-kubernetes-list-type: atomic
                            items:
                              type: object
                              x-kubernetes-validations:
                              - rule: has(self.key) || (has(self.operator) && self.operator == 'Exists')
                                fieldPath: .operator
                                message: must be Exists when there is no key
                              - rule: "!has(self.value) || !has(self.operator) || self.operator != 'Exists'"
                                fieldPath: .value
                                message: must be left out when the operator is Exists
                              - rule: "!has(self.tolerationSeconds) || (has(self.effect) && self.effect == 'NoExecute')"
                                fieldPath: .effect
                                message: must be NoExecute when tolerationSeconds is set
                              properties:
                                key: {type: string, description: The taint's key. Left out for every key.}
                                operator: {type: string, enum: [Equal, Exists], description: Equal unless given.}
                                value: {type: string, description: The taint's value.}
                                effect:
                                  description: The taint's effect. Left out for every effect.
                                  type: string
                                  enum: [NoSchedule, PreferNoSchedule, NoExecute]
                                tolerationSeconds:
                                  description: How long a pod may stay after the taint appears.
                                  type: integer
                                  format: int64
              resourceRequests:
                description: What each pod set would be charged, while the Workload waits.
                type: array
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  x-kubernetes-map-type: atomic
                  required: [name]
                  properties:
                    name: {type: string, maxLength: 63, description: The pod set.}
                    resources:
                      description: The amount of each resource, for the whole pod set.
                      type: object
                      additionalProperties: {x-kubernetes-int-or-string: true}
              reclaimablePods:
                description: Pods that are done and will not be replaced, and so are no longer charged.
                type: array
                maxItems: 18
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, count]
                  properties:
                    name: {type: string, maxLength: 63, description: The pod set.}
                    count: {type: integer, format: int32, minimum: 0, description: The number of such pods.}
              requeueState:
                description: The backoff after an eviction.
                type: object
                properties:
                  count: {type: integer, format: int32, minimum: 0, description: The number of backoffs so far.}
                  requeueAt: {type: string, format: date-time, description: When the Workload is queued again.}
              accumulatedPastExecutionTimeSeconds:
                description: The time spent in earlier admissions, which counts towards maximumExecutionTimeSeconds.
                type: integer
                format: int32
              schedulingStats:
                description: The Workload's history.
                type: object
                properties:
                  evictions:
                    description: How often it was evicted, by cause.
                    type: array
                    maxItems: 256
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [reason, underlyingCause]
                    items:
                      type: object
                      required: [reason, underlyingCause, count]
                      properties:
                        reason: {type: string, maxLength: 316, description: The Evicted condition's reason.}
                        underlyingCause: {type: string, maxLength: 316, description: A finer cause. May be empty.}
                        count: {type: integer, format: int32, minimum: 0, description: The number of evictions.}
              unhealthyNodes:
                description: Failed nodes of a topologyAssignment. Berth does not write it.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, maxLength: 63, description: The node.}
              preemptionGates:
                description: The position of each of spec.preemptionGates. Berth does not act on them.
                type: array
                maxItems: 8
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name, position, lastTransitionTime]
                  properties:
                    name: {type: string, minLength: 1, maxLength: 63, description: The gate.}
                    position: {type: string, enum: [Closed, Open], description: Whether it lets the Workload preempt.}
                    lastTransitionTime: {type: string, format: date-time, description: When the position last changed.}
              clusterName:
                description: The MultiKueue cluster that runs the Workload. Berth does not write it.
                type: string
                maxLength: 256
              nominatedClusterNames:
                description: The MultiKueue clusters that it is offered to. Berth does not write it.
                type: array
                maxItems: 20
                x-kubernetes-list-type: atomic
                items: {type: string, maxLength: 256}
