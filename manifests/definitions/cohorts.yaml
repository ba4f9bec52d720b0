apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cohorts.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: Cohort
    listKind: CohortList
    plural: cohorts
    singular: cohort
    shortNames: [co]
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
    - {name: Parent, type: string, jsonPath: .spec.parentName}
    - {name: Pending Workloads, type: integer, jsonPath: .status.pendingWorkloads}
    - {name: Admitted Workloads, type: integer, jsonPath: .status.admittedWorkloads}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A Cohort gives a group of ClusterQueues quota to share, or places the group in a tree of cohorts.
          ClusterQueues join it by naming it in spec.cohortName.
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: The cohort's parent and quota.
            type: object
            properties:
              parentName:
                description: The cohort above this one. Left out for a root. A cycle stops admission in its queues.
                type: string
                maxLength: 253
                pattern: &name '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              fairSharing:
                description: How the parent's spare quota is divided, if the Configuration has fairSharing.
                type: object
                properties:
                  weight:
                    description: The share relative to the parent's other children. Zero, or more than 1n.
                    x-kubernetes-int-or-string: true
                    pattern: &quantity
                      '^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
                    default: 1
              resourceGroups:
                description: >-
                  Quota that everything below the cohort shares, on top of its members' own.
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
                                  description: The amount that the cohort adds to its members' own.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
                                borrowingLimit:
                                  description: >-
                                    The most that the subtree may borrow from outside. Unlimited if left out. Needs a
                                    parentName.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
                                lendingLimit:
                                  description: >-
                                    The most that the subtree lends to the outside. All if left out. Needs a parentName.
                                  x-kubernetes-int-or-string: true
                                  pattern: *quantity
          status:
            description: Sums over every ClusterQueue below the cohort. Written by Berth.
            type: object
            properties:
              conditions:
                description: Active says whether its queues may admit, and if not, why.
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
