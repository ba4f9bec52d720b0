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
