apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: admissionchecks.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: AdmissionCheck
    listKind: AdmissionCheckList
    plural: admissionchecks
    singular: admissioncheck
    shortNames: [ac]
  versions:
  - name: v1beta2
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          An AdmissionCheck lets another controller approve each Workload after it gets quota and before it starts.
          A ClusterQueue names it in spec.admissionChecksStrategy.
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: Who makes the check.
            type: object
            required: [controllerName]
            properties:
              controllerName:
                description: The controller that sets the check's state on Workloads. Immutable.
                type: string
                minLength: 1
                maxLength: 253
                x-kubernetes-validations:
                - {rule: self == oldSelf, message: is immutable}
              parameters:
                description: An object that holds that controller's settings.
                type: object
                required: [apiGroup, kind, name]
                properties:
                  apiGroup:
                    description: The object's API group.
                    type: string
                    maxLength: 253
                    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
                  kind:
                    description: The object's kind.
                    type: string
                    maxLength: 63
                    pattern: '^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$'
                  name:
                    description: The object's name.
                    type: string
                    maxLength: 63
                    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
              # Stored objects may have it.
              retryDelayMinutes: {type: integer, format: int64, description: Left over from v1beta1. It has no effect.}
          status:
            description: Written by the check's controller.
            type: object
            properties:
              conditions:
                description: Active must be True before a ClusterQueue that uses the check admits anything.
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
