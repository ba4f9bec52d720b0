# Apply this once Berth runs, and delete it before Berth goes. While one of these APIServices has no ready replica behind
# it, Kubernetes finishes the deletion of no namespace, which is why the main kustomization leaves them out.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- access.yaml
- services.yaml
labels:
- pairs:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: visibility
