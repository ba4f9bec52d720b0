# RBAC cannot tell a dry run from a real create, and whoever may create pods may run as any ServiceAccount.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-creates-no-pods
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
  - name: berth-itself
    expression: request.userInfo.username == 'system:serviceaccount:berth-system:berth'
  validations:
  - expression: request.?dryRun.orValue(false)
    message: Berth may create pods only as a dry run
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-creates-no-pods
spec:
  policyName: berth-creates-no-pods
  validationActions: [Deny]
---
# Nor can RBAC limit a patch to some annotations, and whoever may edit nodes may draw any pod to one.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-only-annotates-nodes
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [nodes], operations: [UPDATE]}
  matchConditions:
  - name: berth-itself
    expression: request.userInfo.username == 'system:serviceaccount:berth-system:berth'
  validations:
  - expression: >-
      object.spec == oldObject.spec && object.metadata.?labels == oldObject.metadata.?labels &&
      object.metadata.?finalizers == oldObject.metadata.?finalizers &&
      object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
      [object, oldObject].all(node, node.metadata.?annotations.orValue({}).all(key,
      key in ['berth.dev/held-room', 'berth.dev/mark', 'cluster-autoscaler.kubernetes.io/scale-down-disabled',
      'karpenter.sh/do-not-disrupt'] ||
      object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]))
    message: Berth may change only the annotations that keep autoscalers from a node, and berth.dev/mark
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-only-annotates-nodes
spec:
  policyName: berth-only-annotates-nodes
  validationActions: [Deny]
---
# Nor can RBAC limit a patch to one field, and whoever may edit a Workload may raise its priority. This binds those who
# have the verb `pause` of berth-workload-pauser, and not the verb `update` of a wider role.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-users-only-pause
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [kueue.x-k8s.io], apiVersions: ["*"], resources: [workloads], operations: [UPDATE]}
  matchConditions:
  - name: may-only-pause
    expression: >-
      request.userInfo.username != 'system:serviceaccount:berth-system:berth' &&
      authorizer.requestResource.check('pause').allowed() && !authorizer.requestResource.check('update').allowed()
  validations:
  # The last test keeps the status with the field managers by which Berth takes an admission back.
  - expression: >-
      [object, oldObject].all(each, dyn(each).spec.all(key,
      key == 'active' || dyn(object).spec[?key] == dyn(oldObject).spec[?key])) &&
      ['labels', 'annotations', 'finalizers', 'ownerReferences'].all(key,
      dyn(object).metadata[?key] == dyn(oldObject).metadata[?key]) &&
      [object, oldObject].all(each, dyn(each).metadata.?managedFields.orValue([]).all(entry,
      !has(entry.subresource) || [object, oldObject].all(other, entry in dyn(other).metadata.?managedFields.orValue([]))))
    message: You may change only spec.active of a Workload, which pauses or resumes its job
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-users-only-pause
spec:
  policyName: berth-users-only-pause
  validationActions: [Deny]
---
# `kubectl delete -k` deletes the CRDs before this policy. That would delete every queue and Workload, and then wait for
# ever on their finalizers, with Berth gone.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-keeps-its-objects
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      resources: [customresourcedefinitions]
      operations: [DELETE]
      resourceNames:
      - admissionchecks.kueue.x-k8s.io
      - clusterqueues.kueue.x-k8s.io
      - cohorts.kueue.x-k8s.io
      - dailyusages.berth.dev
      - localqueues.kueue.x-k8s.io
      - provisioningrequestconfigs.kueue.x-k8s.io
      - reservations.berth.dev
      - resourceflavors.kueue.x-k8s.io
      - topologies.kueue.x-k8s.io
      - workloadpriorityclasses.kueue.x-k8s.io
      - workloads.kueue.x-k8s.io
  validations:
  - expression: "false"
    message: The CRD is kept, with its objects. To delete those too, see "Uninstalling" in Berth's manual
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-keeps-its-objects
spec:
  policyName: berth-keeps-its-objects
  validationActions: [Deny]
