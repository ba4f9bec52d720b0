apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topologies.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: Topology
    listKind: TopologyList
    plural: topologies
    singular: topology
    shortNames: [topo]
  versions:
  - name: v1beta2
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A Topology names the node labels that divide a data centre into blocks, racks and hosts.
          Pods are placed by it in the ResourceFlavors that name it.
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          spec:
            description: The levels.
            type: object
            required: [levels]
            properties:
              levels:
                description: From the widest to the narrowest. Mutable only if the last is and stays kubernetes.io/hostname.
                type: array
                minItems: 1
                maxItems: 16
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - rule: >-
                    self == oldSelf || [self, oldSelf].all(levels,
                    levels[size(levels) - 1].nodeLabel == 'kubernetes.io/hostname')
                  message: is immutable, unless the last level is kubernetes.io/hostname before and after the change
                - rule: self.all(level, self.exists_one(other, other.nodeLabel == level.nodeLabel))
                  message: must be unique
                - rule: >-
                    self.all(level, level.nodeLabel != 'kubernetes.io/hostname') ||
                    self[size(self) - 1].nodeLabel == 'kubernetes.io/hostname'
                  message: kubernetes.io/hostname can only be the last level
                items:
                  type: object
                  required: [nodeLabel]
                  properties:
                    nodeLabel:
                      description: Nodes with the same value of this label are in the same domain of the level.
                      type: string
                      maxLength: 316
                      pattern: "^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?\
                        [A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"
