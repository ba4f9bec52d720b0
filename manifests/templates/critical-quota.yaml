{{- if has .Values.priorityClassName (list "system-cluster-critical" "system-node-critical") }}
# GKE accepts a pod of these classes only in a namespace that has a quota for them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: berth-critical-pods
  namespace: {{ .Release.Namespace }}
  labels:
    app.kubernetes.io/name: berth
spec:
  # Pods that are stopping count too.
  hard: {pods: "{{ mul 4 (max 1 .Values.replicas) }}"}
  scopeSelector:
    matchExpressions:
    - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
