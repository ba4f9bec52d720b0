apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- admissionchecks.yaml
- clusterqueues.yaml
- cohorts.yaml
- localqueues.yaml
- resourceflavors.yaml
- topologies.yaml
- workloadpriorityclasses.yaml
- workloads.yaml
# Deleting a CRD deletes its objects. This lets a selector leave the CRDs out of an uninstall.
labels:
- pairs:
    app.kubernetes.io/component: crd
# With one version, the API server never calls this webhook, and Berth has none. Where Berth or Kueue once converted
# these kinds, the CRD has a caBundle that another field manager owns. A server-side apply cannot remove that caBundle,
# and is refused if it removes the rest of the stanza.
patches:
- target: {name: (clusterqueues|cohorts|localqueues|workloads).kueue.x-k8s.io}
  patch: |-
    - op: add
      path: /spec/conversion
      value:
        strategy: Webhook
        webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: berth-system, name: berth-webhook}}}
