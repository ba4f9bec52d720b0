{{- $configMap := include "berth.read" (list . "config.yaml") | fromJsonArray | first }}
{{- $text := printf "%s\n" (include "berth.configuration" .) }}
{{- $checksum := toJson (list .Values.configuration .Values.certManager) | sha256sum }}
{{- $_ := set $configMap.metadata "annotations" (dict "checksum/values" $checksum) }}

{{- /* What was edited in the cluster stays, until the values that make the Configuration change. */ -}}
{{- $live := lookup "v1" "ConfigMap" .Release.Namespace $configMap.metadata.name }}
{{- $liveText := dig "data" "config.yaml" "" $live }}
{{- $wasEdited := ne (sha256sum $liveText) (dig "metadata" "annotations" "checksum/rendered" "" $live) }}
{{- $_ := set $configMap.metadata.annotations "checksum/rendered" (sha256sum $text) }}
{{- if and $liveText $wasEdited (eq $checksum (dig "metadata" "annotations" "checksum/values" "" $live)) }}
{{- $text = $liveText }}
{{- end }}
{{- $_ := set $configMap.data "config.yaml" $text }}
{{- include "berth.write" $configMap }}
