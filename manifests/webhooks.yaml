apiVersion: v1
kind: Service
metadata:
  name: berth-webhook
  namespace: berth-system
spec:
  # Readiness is about the scheduler's caches, and must not keep requests from the webhooks.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: berth
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
---
# Berth fills in each caBundle when it starts.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: berth
webhooks:
# A queued job must not start outside quota, so it is refused while Berth is down.
- name: queued-jobs.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /mutate-job}
  failurePolicy: Fail
  rules:
  - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}
  - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE, UPDATE]}
  - apiGroups: [kubeflow.org]
    apiVersions: [v1]
    resources: [jaxjobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    operations: [CREATE, UPDATE]
  - {apiGroups: [kubeflow.org], apiVersions: [v2beta1], resources: [mpijobs], operations: [CREATE, UPDATE]}
  - {apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters, rayjobs, rayservices], operations: [CREATE, UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  matchConditions:
  - name: not-berth-itself
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
  - name: new-or-edited
    expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec
# Any other may belong in a default queue, but must not depend on Berth.
- name: unlabelled-jobs.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /mutate-job}
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}
  - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE]}
  - apiGroups: [kubeflow.org]
    apiVersions: [v1]
    resources: [jaxjobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    operations: [CREATE]
  - {apiGroups: [kubeflow.org], apiVersions: [v2beta1], resources: [mpijobs], operations: [CREATE]}
  - {apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters, rayjobs, rayservices], operations: [CREATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
# Adds a finalizer, which the controller would otherwise add later.
- name: queue-objects.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /mutate}
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - apiGroups: [kueue.x-k8s.io]
    apiVersions: [v1beta2]
    resources: [clusterqueues, resourceflavors]
    operations: [CREATE]
---
# No change to finalizers or owner references alone meets these, so objects can be deleted while Berth is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth
webhooks:
- name: queued-jobs.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-job}
  failurePolicy: Fail
  rules:
  - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE, UPDATE]}
  - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE, UPDATE]}
  - apiGroups: [kubeflow.org]
    apiVersions: [v1]
    resources: [jaxjobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    operations: [CREATE, UPDATE]
  - {apiGroups: [kubeflow.org], apiVersions: [v2beta1], resources: [mpijobs], operations: [CREATE, UPDATE]}
  - {apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters, rayjobs, rayservices], operations: [CREATE, UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  matchConditions:
  - name: not-berth-itself
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
  - name: new-or-edited
    expression: >-
      request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations != oldObject.metadata.?annotations
# Berth cannot queue these, and only warns that the label has no effect.
- name: unsupported-jobs.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-job}
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [trainer.kubeflow.org], apiVersions: ["*"], resources: [trainjobs], operations: [CREATE]}
  - {apiGroups: [workload.codeflare.dev], apiVersions: ["*"], resources: [appwrappers], operations: [CREATE]}
  - {apiGroups: [sparkoperator.k8s.io], apiVersions: ["*"], resources: [sparkapplications], operations: [CREATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
- name: queue-objects.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate}
  failurePolicy: Fail
  rules:
  - apiGroups: [kueue.x-k8s.io]
    apiVersions: [v1beta2]
    resources: [clusterqueues, cohorts, localqueues, resourceflavors, workloads, workloads/status]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: not-berth-itself
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
  - name: new-or-edited
    expression: >-
      request.operation == 'CREATE' || object.?spec != oldObject.?spec || object.?status != oldObject.?status ||
      object.metadata.?annotations != oldObject.metadata.?annotations
  - name: more-than-the-schema-checks
    expression: request.kind.kind != 'LocalQueue' || object.?spec.?fairSharing.hasValue()
# Their schemas check these kinds whole. The webhook only warns of what Berth does not act on.
- name: warnings.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate}
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - apiGroups: [kueue.x-k8s.io]
    apiVersions: [v1beta2]
    resources: [admissionchecks, topologies]
    operations: [CREATE]
