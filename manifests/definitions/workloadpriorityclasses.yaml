apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workloadpriorityclasses.kueue.x-k8s.io
spec:
  group: kueue.x-k8s.io
  scope: Cluster
  names:
    kind: WorkloadPriorityClass
    listKind: WorkloadPriorityClassList
    plural: workloadpriorityclasses
    singular: workloadpriorityclass
    shortNames: [wpc]
  versions:
  - name: v1beta2
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Value, type: integer, jsonPath: .value}
    schema:
      openAPIV3Schema:
        type: object
        description: >-
          A WorkloadPriorityClass sets a job's place in its queue without changing the priority of its pods.
          A job names it in the label kueue.x-k8s.io/priority-class.
        required: [value]
        properties:
          apiVersion: {type: string, description: The API group and version of this object.}
          kind: {type: string, description: The kind of this object.}
          metadata: {type: object}
          value:
            description: Higher goes first. A change reaches every Workload that refers to the class.
            type: integer
            format: int32
          description: {type: string, maxLength: 2048, description: When users should choose this class.}
