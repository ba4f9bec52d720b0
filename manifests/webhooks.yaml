apiVersion: v1
kind: Service
metadata:
  name: berth-webhook
  namespace: berth-system
spec:
  selector:
    app.kubernetes.io/name: berth
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: v1
kind: Service
metadata:
  name: berth-webhook-conversion
  namespace: berth-system
spec:
  # A replica is ready only once it has listed the queues, and that list may need a conversion.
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
# A queued pod must not start outside quota either. A StatefulSet's pods have only an annotation to tell them by.
- name: queued-pods.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /mutate-pods}
  failurePolicy: Fail
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
  matchConditions:
  - name: queued-and-not-part-of-an-admitted-job
    expression: >-
      object.metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent'].hasValue() ||
      (object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() ||
      object.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue()) &&
      !(object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() &&
      object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)))
- name: queued-pod-parents.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /mutate-pods}
  failurePolicy: Fail
  rules:
  - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets], operations: [CREATE, UPDATE]}
  - {apiGroups: [leaderworkerset.x-k8s.io], apiVersions: [v1], resources: [leaderworkersets], operations: [CREATE, UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
  matchConditions:
  - name: new-or-edited
    expression: >-
      request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations[?'berth.dev/claim'] != oldObject.metadata.?annotations[?'berth.dev/claim']
# It has no namespaceSelector here: Berth keeps that to the namespaces that queue what has no label.
- name: unlabelled-pods.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /mutate-pods}
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets], operations: [CREATE, UPDATE]}
  - {apiGroups: [leaderworkerset.x-k8s.io], apiVersions: [v1], resources: [leaderworkersets], operations: [CREATE, UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
  - name: new-or-edited
    expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec
  - name: not-part-of-an-admitted-job
    expression: >-
      !(object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() &&
      object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)))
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
- name: queued-pods.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-pods}
  failurePolicy: Fail
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/managed, operator: Exists}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
  matchConditions:
  - name: not-berth-itself
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
  # Others annotate and label running pods all the time, and must not depend on Berth for that.
  - name: new-or-with-edits-to-kueues-keys
    expression: >-
      request.operation == 'CREATE' || [object, oldObject].exists(pod,
      pod.metadata.?labels.orValue({}).exists(key, key.startsWith('kueue.x-k8s.io/') &&
      object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]) ||
      pod.metadata.?annotations.orValue({}).exists(key, key.startsWith('kueue.x-k8s.io/') &&
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
# Of pods, this meets those that have a queue label and are not gated, to say why not.
- name: queued-pod-parents.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-pods}
  failurePolicy: Fail
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
  - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets], operations: [CREATE, UPDATE]}
  - {apiGroups: [leaderworkerset.x-k8s.io], apiVersions: [v1], resources: [leaderworkersets], operations: [CREATE, UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, berth-system]}
  matchConditions:
  - name: new-or-edited
    expression: >-
      request.operation == 'CREATE' || (request.kind.kind == 'Pod' ?
      object.metadata.?labels[?'kueue.x-k8s.io/queue-name'] != oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'] :
      object.?spec != oldObject.?spec || object.metadata.?labels != oldObject.metadata.?labels ||
      ['berth.dev/claim', 'kueue.x-k8s.io/admission-gated-by'].exists(key,
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
  - name: not-gated-or-part-of-an-admitted-job
    expression: >-
      request.kind.kind != 'Pod' || !(object.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue() ||
      object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue())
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
# Its schema checks this kind whole. The webhook only warns of what Berth does not act on.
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
    resources: [admissionchecks]
    operations: [CREATE]
