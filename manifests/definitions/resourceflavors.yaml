apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourceflavors.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: ResourceFlavor
    listKind: ResourceFlavorList
    plural: resourceflavors
    singular: resourceflavor
    shortNames: [flavor, flavors, rf]
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A ResourceFlavor is one kind of node, such as spot machines or one model of GPU. ClusterQueues give quota
          flavor by flavor. One with an empty spec stands for any node.
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: The nodes that the flavor stands for, and how pods reach them.
            type: object
            x-kubernetes-validations:
            - rule: "!has(self.topologyName) || (has(self.nodeLabels) && size(self.nodeLabels) > 0)"
              fieldPath: .nodeLabels
              message: must have at least one label when topologyName is set
            - rule: >-
                !has(oldSelf.topologyName) || (has(self.topologyName) && self.topologyName == oldSelf.topologyName)
              fieldPath: .topologyName
              message: is immutable once set
            properties:
              nodeLabels:
                description: >-
                  The labels of the flavor's nodes. A pod set whose selector or affinity rules them out cannot have the
                  flavor. They are added to a job's nodeSelector when it starts, and removed when it stops.
                type: object
                maxProperties: 8
                x-kubernetes-map-type: atomic
                additionalProperties: {type: string}
              nodeTaints:
                description: >-
                  The taints of the flavor's nodes. A pod set can have the flavor only if its own tolerations or the
                  flavor's cover those with the effect NoSchedule or NoExecute.
                type: array
                maxItems: 8
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [key, effect]
                  properties:
                    key: {type: string, description: The taint's key.}
                    value: {type: string, description: The taint's value.}
                    effect:
                      description: What the taint does to pods that do not tolerate it.
                      type: string
                      enum: [NoSchedule, PreferNoSchedule, NoExecute]
                    timeAdded: {type: string, format: date-time, description: When the taint was added.}
              tolerations:
                description: Added to a job's pods when it starts on this flavor, and removed when it stops.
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
              topologyName:
                description: The Topology of the flavor's nodes.
                type: string
                maxLength: 253
                pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
