# The certificate is the webhooks', and names their Service, so the API server cannot verify it here. It does not verify
# Kueue's either. The API server sends no user's credentials this way.
apiVersion: v1
kind: Service
metadata:
  name: berth-visibility
  namespace: berth-system
spec:
  selector:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: controller
  ports:
  - {name: https, port: 443, targetPort: visibility}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1.visibility.berth.dev
spec:
  group: visibility.berth.dev
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: berth-system, name: berth-visibility, port: 443}
  insecureSkipTLSVerify: true
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta2.visibility.kueue.x-k8s.io
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta2
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: berth-system, name: berth-visibility, port: 443}
  insecureSkipTLSVerify: true
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.visibility.kueue.x-k8s.io
spec:
  group: visibility.kueue.x-k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 90
  service: {namespace: berth-system, name: berth-visibility, port: 443}
  insecureSkipTLSVerify: true
