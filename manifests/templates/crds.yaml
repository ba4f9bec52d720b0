{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{- $crd := include "berth.read" (list $ $path) | fromJsonArray | first }}
{{- $_ := set $crd.metadata "labels" (dict "app.kubernetes.io/component" "crd") }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- include "berth.write" $crd }}
{{- end }}
{{- end }}
