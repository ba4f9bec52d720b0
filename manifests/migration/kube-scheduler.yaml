# A kube-scheduler under the name berth, for a cluster that has gone back to Kueue. A pod's schedulerName cannot
# change, so what Berth has claimed needs one for as long as it makes pods. Never run it beside Berth.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth-stand-in
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-stand-in
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:kube-scheduler"}
subjects:
- {kind: ServiceAccount, name: berth-stand-in, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-stand-in-volumes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:volume-scheduler"}
subjects:
- {kind: ServiceAccount, name: berth-stand-in, namespace: kube-system}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth-stand-in
  namespace: kube-system
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    leaderElection:
      leaderElect: false
    profiles:
    - schedulerName: berth
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth-stand-in
  namespace: kube-system
spec:
  # It elects no leader, so two must never run at once.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: berth-stand-in
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth-stand-in
    spec:
      serviceAccountName: berth-stand-in
      priorityClassName: system-cluster-critical
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: kube-scheduler
        # Put your control plane's own image here.
        image: example.com/kube-scheduler:v1.34.3
        command: [kube-scheduler, --config=/etc/stand-in/config.yaml, --secure-port=0]
        resources:
          requests: {cpu: 100m, memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: config, mountPath: /etc/stand-in, readOnly: true}
      volumes:
      - name: config
        configMap:
          name: berth-stand-in
