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
