apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: provisioningrequestconfigs.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ProvisioningRequestConfig
    listKind: ProvisioningRequestConfigList
    plural: provisioningrequestconfigs
    singular: provisioningrequestconfig
    shortNames: [prc]
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A ProvisioningRequestConfig says how an AdmissionCheck orders a Workload's nodes from an autoscaler.
          The check names it in spec.parameters.
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: What to ask for, and how often.
            type: object
            required: [provisioningClassName]
            properties:
              provisioningClassName:
                description: The autoscaler's way of getting nodes, such as best-effort-atomic-scale-up.autoscaling.x-k8s.io.
                type: string
                minLength: 1
                maxLength: 253
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
              parameters:
                description: Settings of that class. A job overrides one with the annotation provreq.kueue.x-k8s.io/NAME.
                type: object
                maxProperties: 100
                additionalProperties: {type: string, maxLength: 255}
              managedResources:
                description: Nodes are ordered only for the pod sets that ask for one of these. For all, if there is none.
                type: array
                maxItems: 100
                x-kubernetes-list-type: set
                items: {type: string}
              retryStrategy:
                description: After a failed request the Workload gives up its quota, waits, and queues again.
                type: object
                default: {backoffLimitCount: 3, backoffBaseSeconds: 60, backoffMaxSeconds: 1800}
                properties:
                  backoffLimitCount:
                    description: How many times to try again before the Workload is deactivated.
                    type: integer
                    format: int32
                    default: 3
                  backoffBaseSeconds:
                    description: The first wait. It doubles each time.
                    type: integer
                    format: int32
                    default: 60
                  backoffMaxSeconds: {type: integer, format: int32, default: 1800, description: The longest wait.}
              podSetUpdates:
                description: What the pods get from a request that has been granted.
                type: object
                properties:
                  nodeSelector:
                    description: Steers the pods to the new nodes.
                    type: array
                    maxItems: 8
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [key]
                    items:
                      type: object
                      required: [key, valueFromProvisioningClassDetail]
                      properties:
                        key:
                          description: A label of the nodes.
                          type: string
                          minLength: 1
                          maxLength: 317
                          pattern: "^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?\
                            [A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"
                        valueFromProvisioningClassDetail:
                          description: The entry of the request's status.provisioningClassDetails that has its value.
                          type: string
                          minLength: 1
                          maxLength: 32768
              podSetMergePolicy:
                description: Which pod sets are asked for as one, since some classes take only one. None, if left out.
                type: string
                enum: [IdenticalPodTemplates, IdenticalWorkloadSchedulingRequirements]
