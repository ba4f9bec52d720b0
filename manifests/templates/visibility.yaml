{{- if .Values.visibility.enabled }}
{{- range list "visibility/access.yaml" "visibility/services.yaml" }}
{{- range include "berth.read" (list $ .) | fromJsonArray }}
{{- $_ := set .metadata "labels" (dict "app.kubernetes.io/component" "visibility") }}
{{- include "berth.write" . }}
{{- end }}
{{- end }}
{{- end }}
