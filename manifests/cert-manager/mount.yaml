apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth-system
spec:
  template:
    spec:
      containers:
      - name: berth
        volumeMounts:
        - {name: certificate, mountPath: /tmp/k8s-webhook-server/serving-certs, readOnly: true}
      volumes:
      - name: certificate
        secret:
          secretName: berth-webhook-tls
