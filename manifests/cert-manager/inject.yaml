# The target decides the kind and the name.
apiVersion: v1
kind: Any
metadata:
  name: any
  annotations:
    cert-manager.io/inject-ca-from: berth-system/berth-webhook
