# The CRDs' files are not in this folder, since Helm never upgrades what it finds in a chart's crds/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../definitions
# Deleting a CRD deletes its objects. This lets a selector leave the CRDs out of an uninstall.
labels:
- pairs:
    app.kubernetes.io/component: crd
