apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: berth-self-signed
  namespace: berth-system
spec:
  selfSigned: {}
---
# An authority that outlives the serving certificates, so that renewing one changes no caBundle.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: berth-authority
  namespace: berth-system
spec:
  isCA: true
  commonName: Berth webhook authority
  duration: 87600h
  secretName: berth-authority
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: berth-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: berth-authority
  namespace: berth-system
spec:
  ca: {secretName: berth-authority}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: berth-webhook
  namespace: berth-system
spec:
  dnsNames: [berth-webhook.berth-system.svc]
  secretName: berth-webhook-tls
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef: {name: berth-authority}
