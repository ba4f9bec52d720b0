apiVersion: v1
kind: Service
metadata:
  name: berth-metrics
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
    app.kubernetes.io/component: metrics
  annotations:
    prometheus.io/scrape: "true"
    prometheus.io/scheme: https
    prometheus.io/port: "8443"
spec:
  # Each replica is scraped on its own, ready or not.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: berth
  ports:
  - {name: metrics, port: 8443, targetPort: metrics}
