# Above every job, so that none evicts Berth. It evicts none either: a rollout would cost a running job its node.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: berth
value: 1000000000
preemptionPolicy: Never
description: For Berth's own pods.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth-system
spec:
  # One leads. The other serves the webhooks too, and is ready to take over.
  replicas: 2
  # On full nodes, a new replica can have only the room of an old one.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 1, maxSurge: 1}
  # A pod is ready before its Service leads to it. Until then no rollout may end, or stop the other replica.
  minReadySeconds: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth
        app.kubernetes.io/component: controller
    spec:
      serviceAccountName: berth
      priorityClassName: berth
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: berth
        matchLabelKeys: [pod-template-hash]
      nodeSelector:
        kubernetes.io/os: linux
      # The user is the image's, 65532, unless the platform chooses one, as OpenShift does.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: berth
        image: berth
        args: [run, --config, /etc/berth/config.yaml]
        ports:
        - {name: webhook, containerPort: 9443}
        - {name: health, containerPort: 8081}
        - {name: metrics, containerPort: 8443}
        - {name: visibility, containerPort: 8082}
        lifecycle:
          # Webhook calls go on arriving until the Service has dropped this pod.
          preStop:
            sleep: {seconds: 5}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          initialDelaySeconds: 10
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 2
          timeoutSeconds: 5
        # Enough for 5,000 nodes, 50,000 pods and 5,000 waiting Jobs. See "Sizing" in docs/performance.md.
        resources:
          requests: {cpu: 250m, memory: 128Mi}
          limits: {memory: 2Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - {name: config, mountPath: /etc/berth, readOnly: true}
      volumes:
      - name: config
        configMap:
          name: berth-config
          # Without it, a replica starts with the last good Configuration.
          optional: true
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth
  namespace: berth-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
