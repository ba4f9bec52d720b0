{{- range list "rbac.yaml" "user-roles.yaml" "policies.yaml" "flow-control.yaml" }}
{{- range include "berth.read" (list $ .) | fromJsonArray }}
{{- include "berth.write" . }}
{{- end }}
{{- end }}
