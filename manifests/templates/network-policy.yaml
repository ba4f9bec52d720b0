{{- if .Values.networkPolicy.enabled }}
# The kubelet's probes need no rule. Egress stays open, since the API server's address differs from cluster to cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: berth
  namespace: {{ .Release.Namespace }}
  labels:
    app.kubernetes.io/name: berth
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: berth
  policyTypes: [Ingress]
  ingress:
  {{- range $port := concat (list "webhook" "metrics") (ternary (list "visibility") list .Values.visibility.enabled) }}
  - ports: [{port: {{ $port }}, protocol: TCP}]
    {{- with index $.Values.networkPolicy (ternary "metricsFrom" "webhookFrom" (eq $port "metrics")) }}
    from: {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
