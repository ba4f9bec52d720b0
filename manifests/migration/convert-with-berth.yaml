# A merge patch for a CRD that Kueue installed: Berth converts its objects, and keeps its caBundle.
metadata:
  labels:
    app.kubernetes.io/name: berth
spec:
  conversion:
    webhook:
      clientConfig:
        service: {namespace: berth-system, name: berth-webhook-conversion}
