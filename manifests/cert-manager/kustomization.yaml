# Has cert-manager provide the webhook's certificate. Also set `internalCertManagement: {enable: false}` in Berth's
# Configuration. docs/installing.md shows an overlay that uses this.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- certificates.yaml
patches:
- target: {kind: .*WebhookConfiguration, name: (zz-)?berth}
  path: inject.yaml
- path: mount.yaml
