apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crds
- namespace.yaml
- policies.yaml
- rbac.yaml
- user-roles.yaml
- config.yaml
- deployment.yaml
- flow-control.yaml
- webhooks.yaml
labels:
- pairs:
    app.kubernetes.io/name: berth
images:
- name: berth
  newTag: 0.1.0
