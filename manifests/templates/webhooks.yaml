{{- range include "berth.read" (list . "webhooks.yaml") | fromJsonArray }}
{{- if and $.Values.certManager.enabled .webhooks }}
{{- $_ := set .metadata "annotations" (include "berth.read" (list $ "cert-manager/inject.yaml") | fromJsonArray | first).metadata.annotations }}
{{- end }}
{{- include "berth.write" . }}
{{- end }}

{{- if .Values.certManager.enabled }}
{{- range include "berth.read" (list . "cert-manager/certificates.yaml") | fromJsonArray }}
{{- include "berth.write" . }}
{{- end }}
{{- end }}
