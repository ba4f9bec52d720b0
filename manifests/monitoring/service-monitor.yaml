# For the Prometheus Operator. It needs service.yaml, and Prometheus' account needs the role berth-metrics-reader.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
      app.kubernetes.io/component: metrics
  endpoints:
  - port: metrics
    path: /metrics
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    # docs/metrics.md shows how to verify the certificate.
    tlsConfig:
      insecureSkipVerify: true
    # Otherwise Berth's own namespace would take the place of each LocalQueue's.
    honorLabels: true
