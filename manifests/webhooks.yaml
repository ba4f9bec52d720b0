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
# Berth fills in each caBundle when it starts. No webhook has a namespaceSelector here: a provider may add to that
# field, as AKS does, and the next server-side apply would then conflict.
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
  - {apiGroups: [sparkoperator.k8s.io], apiVersions: [v1beta2], resources: [sparkapplications], operations: [CREATE, UPDATE]}
  - {apiGroups: [trainer.kubeflow.org], apiVersions: [v1alpha1], resources: [trainjobs], operations: [CREATE, UPDATE]}
  - {apiGroups: [workload.codeflare.dev], apiVersions: [v1beta2], resources: [appwrappers], operations: [CREATE, UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  matchConditions:
  - name: not-berth-itself
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
  - name: new-or-edited
    expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec
# The JobSet of a queued TrainJob gets its scheduler here. Without it, its pods would not go to the room held for them.
- name: jobs-of-train-jobs.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /mutate-job}
  failurePolicy: Fail
  rules:
  - {apiGroups: [jobset.x-k8s.io], apiVersions: [v1alpha2], resources: [jobsets], operations: [CREATE, UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: berth.dev/scheduler-name, operator: Exists}
  matchConditions:
  - name: new-or-edited
    expression: request.operation == 'CREATE' || object.?spec != oldObject.?spec
# Any other may belong in a queue too. Only in a namespace where it does is it refused while Berth is down, by the
# validating webhook of this name.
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
  - {apiGroups: [sparkoperator.k8s.io], apiVersions: [v1beta2], resources: [sparkapplications], operations: [CREATE]}
  - {apiGroups: [trainer.kubeflow.org], apiVersions: [v1alpha1], resources: [trainjobs], operations: [CREATE]}
  - {apiGroups: [workload.codeflare.dev], apiVersions: [v1beta2], resources: [appwrappers], operations: [CREATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
# A queued pod must not start outside quota either. A StatefulSet's pods have only an annotation to tell them by.
- name: queued-pods.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /mutate-pods}
  failurePolicy: Fail
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
  - name: queued-and-not-part-of-an-admitted-job
    expression: >-
      object.metadata.?annotations[?'kueue.x-k8s.io/pod-suspending-parent'].hasValue() ||
      object.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue() ||
      object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue() &&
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
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
  # Berth writes a parent again, unchanged, if that was labelled before its framework was enabled.
  - name: new-or-edited
    expression: >-
      request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels ||
      object.metadata.?annotations[?'berth.dev/claim'] != oldObject.metadata.?annotations[?'berth.dev/claim'] ||
      request.userInfo.username == 'system:serviceaccount:berth-system:berth'
# Berth keeps its namespaceSelector to the namespaces that queue what has no label.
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
# The API server calls configurations in the order of their names, so this one meets a queue label that another webhook
# has added. Whatever it misses is refused by the validating webhooks.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: zz-berth
webhooks:
- name: late-jobs.berth.dev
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
  - {apiGroups: [sparkoperator.k8s.io], apiVersions: [v1beta2], resources: [sparkapplications], operations: [CREATE]}
  - {apiGroups: [trainer.kubeflow.org], apiVersions: [v1alpha1], resources: [trainjobs], operations: [CREATE]}
  - {apiGroups: [workload.codeflare.dev], apiVersions: [v1beta2], resources: [appwrappers], operations: [CREATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  matchConditions:
  - name: not-suspended-and-claimed-already
    expression: >-
      request.kind.group != 'batch' || !object.spec.?suspend.orValue(false) ||
      object.spec.template.spec.?schedulerName.orValue('default-scheduler') == 'default-scheduler'
- name: late-pods.berth.dev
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
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
  - name: not-gated-already
    expression: "!object.?spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'kueue.x-k8s.io/admission')"
  - name: new-or-edited
    expression: >-
      request.operation == 'CREATE' || object.?spec != oldObject.?spec ||
      object.metadata.?labels != oldObject.metadata.?labels
  - name: not-part-of-an-admitted-job
    expression: >-
      !(object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() &&
      object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)))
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
  - {apiGroups: [sparkoperator.k8s.io], apiVersions: [v1beta2], resources: [sparkapplications], operations: [CREATE, UPDATE]}
  - {apiGroups: [trainer.kubeflow.org], apiVersions: [v1alpha1], resources: [trainjobs], operations: [CREATE, UPDATE]}
  - {apiGroups: [workload.codeflare.dev], apiVersions: [v1beta2], resources: [appwrappers], operations: [CREATE, UPDATE]}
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
# Berth writes the rules and the namespaceSelector of these two, so that they meet only the kinds that it queues, and
# only in the namespaces that queue what has no label.
- name: unlabelled-jobs.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-job}
  failurePolicy: Fail
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
- name: unlabelled-pods.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-pods}
  failurePolicy: Fail
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: DoesNotExist}
    - {key: kueue.x-k8s.io/managed, operator: DoesNotExist}
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
  - name: not-part-of-an-admitted-job
    expression: >-
      !(object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() &&
      object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)))
  - name: not-part-of-a-node
    expression: >-
      request.kind.kind != 'Pod' || !object.metadata.?ownerReferences.orValue([]).exists(owner,
      owner.?controller.orValue(false) && owner.kind in ['DaemonSet', 'Node'])
# A cluster may serve a kind only in a version that Berth does not queue, such as the Training Operator's MPIJob.
- name: other-versions.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-job}
  failurePolicy: Fail
  rules:
  - apiGroups: [jobset.x-k8s.io, kubeflow.org, ray.io]
    apiVersions: ["*"]
    resources: [jobsets, jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs, rayclusters, rayjobs, rayservices]
    operations: [CREATE, UPDATE]
  - apiGroups: [sparkoperator.k8s.io, trainer.kubeflow.org, workload.codeflare.dev]
    apiVersions: ["*"]
    resources: [sparkapplications, trainjobs, appwrappers]
    operations: [CREATE, UPDATE]
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/queue-name, operator: Exists}
  matchConditions:
  - name: not-the-queued-version
    expression: >-
      request.resource.version != {'jobsets': 'v1alpha2', 'mpijobs': 'v2beta1', 'sparkapplications': 'v1beta2',
      'trainjobs': 'v1alpha1', 'appwrappers': 'v1beta2'}[?request.resource.resource].orValue('v1')
  - name: newly-labelled
    expression: request.operation == 'CREATE' || !oldObject.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()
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
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
  - name: not-berth-itself
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
  # Others annotate and label running pods all the time, and must not depend on Berth for that.
  - name: new-or-with-edits-to-kueues-keys
    expression: >-
      request.operation == 'CREATE' ||
      [object, oldObject].map(pod, pod.spec.?schedulingGates.orValue([]).exists(gate,
      gate.name == 'kueue.x-k8s.io/admission')) == [false, true] ||
      [object, oldObject].exists(pod,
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
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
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
      object.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() &&
      object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false)))
- name: resized-pods.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-pod-edit}
  failurePolicy: Fail
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods/resize], operations: [UPDATE]}
  matchConditions:
  - name: not-a-system-namespace
    expression: "!(request.namespace in ['kube-system', 'berth-system'])"
  - name: queued-or-part-of-an-admitted-job
    expression: >-
      oldObject.metadata.?labels[?'kueue.x-k8s.io/managed'].hasValue() ||
      oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue()
# A job's pod is counted by these keys.
- name: counted-pods.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-pod-edit}
  failurePolicy: Fail
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
  objectSelector:
    matchExpressions:
    - {key: kueue.x-k8s.io/podset, operator: Exists}
    - {key: kueue.x-k8s.io/managed, operator: DoesNotExist}
  matchConditions:
  - name: edits-to-its-workload-or-pod-set
    expression: >-
      oldObject.metadata.?annotations[?'kueue.x-k8s.io/workload'].hasValue() &&
      (['kueue.x-k8s.io/workload', 'kueue.x-k8s.io/workload-slice-name'].exists(key,
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
      object.metadata.?labels[?'kueue.x-k8s.io/podset'] != oldObject.metadata.?labels[?'kueue.x-k8s.io/podset'])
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
  # One condition, since the API server evaluates every condition, and most of these writes are Berth's.
  matchConditions:
  - name: made-or-edited-by-others-beyond-what-the-schema-checks
    expression: >-
      request.userInfo.username != 'system:serviceaccount:berth-system:berth' &&
      (request.operation == 'CREATE' || object.?spec != oldObject.?spec || object.?status != oldObject.?status ||
      object.metadata.?annotations != oldObject.metadata.?annotations) &&
      (request.kind.kind != 'LocalQueue' || object.?spec.?fairSharing.hasValue())
# The webhook only warns here: of what Berth does not act on, and of annotations that look like Berth's.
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
    resources: [admissionchecks, localqueues, topologies, workloadpriorityclasses]
    operations: [CREATE, UPDATE]
  - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  - {apiGroups: [batch], apiVersions: [v1], resources: [cronjobs, jobs], operations: [CREATE, UPDATE]}
  - {apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets], operations: [CREATE, UPDATE]}
  - {apiGroups: [leaderworkerset.x-k8s.io], apiVersions: [v1], resources: [leaderworkersets], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: not-berth-itself
    expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
  # A controller shows no warning to anybody, and queued-jobs.berth.dev warns of a labelled Job.
  - name: may-need-a-warning
    expression: >-
      request.kind.kind == 'AdmissionCheck' && request.operation == 'CREATE' ||
      !has(object.metadata.ownerReferences) &&
      !(request.kind.kind == 'Job' && object.metadata.?labels[?'kueue.x-k8s.io/queue-name'].hasValue()) &&
      (request.kind.kind == 'Pod' ? [object] : [object, ?object.?spec.?template, ?object.?spec.?jobTemplate,
      ?object.?spec.?jobTemplate.?spec.?template, ?object.?spec.?leaderWorkerTemplate.?leaderTemplate,
      ?object.?spec.?leaderWorkerTemplate.?workerTemplate]).exists(part,
      part.?metadata.?annotations.orValue({}).exists(key, key.matches('^(berth|[berth]+[.]dev/)')) ||
      part.?metadata.?labels.orValue({}).exists(key, key.startsWith('berth.dev/')))
# A Configuration must be possible to mend while Berth is down.
- name: configuration.berth.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {namespace: berth-system, name: berth-webhook, path: /validate-config}
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE, DELETE]}
  matchConditions:
  - name: berths-own
    expression: >-
      request.namespace == 'berth-system' &&
      (request.operation == 'DELETE' ? oldObject : object).metadata.?name.orValue('') == 'berth-config'
