{{/* The objects of one of the kustomization's files, as a list, moved to the release's namespace. Takes $ and the path. */}}
{{- define "berth.read" -}}
{{- $root := index . 0 -}}
{{- $objects := list -}}
{{- range $root.Files.Get (index . 1) | replace "\r\n" "\n" | replace "berth-system" $root.Release.Namespace | splitList "\n---\n" -}}
{{- $objects = append $objects (fromYaml .) -}}
{{- end -}}
{{- toJson $objects -}}
{{- end -}}

{{/* One object as a document, with the label that the kustomization gives to all. */}}
{{- define "berth.write" }}
---
{{ merge . (dict "metadata" (dict "labels" (dict "app.kubernetes.io/name" "berth"))) | toYaml }}
{{- end -}}

{{- define "berth.configuration" -}}
{{- $shipped := include "berth.read" (list . "config.yaml") | fromJsonArray | first -}}
{{- $configuration := mergeOverwrite (index $shipped.data "config.yaml" | fromYaml) (deepCopy .Values.configuration) -}}
{{- if ne .Release.Namespace "berth-system" -}}
{{- $_ := set $configuration "namespace" .Release.Namespace -}}
{{- end -}}
{{- if .Values.certManager.enabled -}}
{{- $_ := set $configuration "internalCertManagement" (dict "enable" false) -}}
{{- end -}}
{{- toYaml $configuration -}}
{{- end -}}

{{/* The ports that the Configuration listens on, by the names that the pod gives them. 0 for one that is off. */}}
{{- define "berth.ports" -}}
{{- $configuration := include "berth.configuration" . | fromYaml -}}
webhook: {{ int $configuration.webhook.port }}
health: {{ regexFind "[0-9]+$" $configuration.health.healthProbeBindAddress }}
metrics: {{ regexFind "[0-9]+$" $configuration.metrics.bindAddress }}
visibility: {{ dig "visibilityServer" "bindPort" 8082 $configuration | int }}
{{- end -}}
