{{- if .Values.serviceMonitor.enabled }}
{{- $service := include "berth.read" (list . "monitoring/service.yaml") | fromJsonArray | first }}
{{- /* These are for a Prometheus without the operator, and one that has both would scrape twice. */ -}}
{{- $_ := unset $service.metadata "annotations" }}
{{- include "berth.write" $service }}

{{- $monitor := include "berth.read" (list . "monitoring/service-monitor.yaml") | fromJsonArray | first }}
{{- $_ := merge $monitor.metadata.labels .Values.serviceMonitor.labels }}
{{- with .Values.serviceMonitor.interval }}
{{- $_ := set (first $monitor.spec.endpoints) "interval" . }}
{{- end }}
{{- include "berth.write" $monitor }}
{{- end }}
