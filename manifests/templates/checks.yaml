{{- /* What values.schema.json cannot say. */ -}}
{{- $configuration := include "berth.configuration" . | fromYaml -}}
{{- if has .Release.Namespace (list "default" "kube-system") -}}
{{- fail (printf "--namespace: must not be %s, since no job is queued in Berth's own. Use --namespace berth-system --create-namespace" .Release.Namespace) -}}
{{- end -}}
{{- if and (gt (int .Values.replicas) 1) (not $configuration.leaderElection.leaderElect) -}}
{{- fail "replicas: must be 1 while configuration.leaderElection.leaderElect is false, or each would hand out the whole quota" -}}
{{- end -}}
{{- if and .Values.serviceMonitor.enabled (eq $configuration.metrics.bindAddress "0") -}}
{{- fail "serviceMonitor.enabled: needs metrics, and configuration.metrics.bindAddress turns them off" -}}
{{- end -}}
{{- $ports := include "berth.ports" . | fromYaml -}}
{{- if ne (len (omit $ports "visibility" | values | uniq)) 3 -}}
{{- fail "configuration: webhook.port, health.healthProbeBindAddress and metrics.bindAddress must have different ports" -}}
{{- end -}}
{{- if and .Values.visibility.enabled (ne (len (values $ports | uniq)) 4) -}}
{{- fail "visibility.enabled: configuration.visibilityServer.bindPort must be a port of its own" -}}
{{- end -}}
{{- if and .Values.visibility.enabled (not (dig "featureGates" "VisibilityOnDemand" true $configuration)) -}}
{{- fail "visibility.enabled: configuration.featureGates.VisibilityOnDemand turns the API off" -}}
{{- end -}}
{{- $shipped := index (include "berth.read" (list . "config.yaml") | fromJsonArray | first).data "config.yaml" | fromYaml -}}
{{- range $configuration.integrations.frameworks -}}
{{- if not (or (has . $shipped.integrations.frameworks) $configuration.integrations.customFrameworks) -}}
{{- fail (printf "configuration.integrations.frameworks: Berth cannot queue %s" .) -}}
{{- end -}}
{{- end -}}
