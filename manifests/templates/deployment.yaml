{{- $objects := dict }}
{{- range include "berth.read" (list . "deployment.yaml") | fromJsonArray }}
{{- $_ := set $objects .kind . }}
{{- end }}
{{- $configuration := include "berth.configuration" . | fromYaml }}
{{- $deployment := $objects.Deployment.spec }}
{{- $template := $deployment.template.metadata }}
{{- $pod := $deployment.template.spec }}
{{- $container := first $pod.containers }}

{{- $_ := set $deployment "replicas" .Values.replicas }}
{{- if not $configuration.leaderElection.leaderElect }}
{{- $_ := set $deployment "strategy" (dict "type" "Recreate") }}
{{- else if eq (int .Values.replicas) 1 }}
{{- $_ := set $deployment.strategy.rollingUpdate "maxUnavailable" 0 }}
{{- end }}

{{- /* Only the scheduler's keys apply without a restart, so a change to any other rolls the pods. */ -}}
{{- $fixed := list (omit $configuration "scheduler") $configuration.scheduler.name }}
{{- $_ := set $template "annotations" (merge (dict "checksum/configuration" (toJson $fixed | sha256sum)) .Values.podAnnotations) }}
{{- $_ := merge $template.labels .Values.podLabels }}

{{- $_ := set $pod "priorityClassName" .Values.priorityClassName }}
{{- $_ := set $pod "nodeSelector" .Values.nodeSelector }}
{{- $_ := mergeOverwrite $pod.securityContext .Values.podSecurityContext }}
{{- range $key := list "imagePullSecrets" "tolerations" "affinity" "topologySpreadConstraints" }}
{{- with index $.Values $key }}
{{- $_ := set $pod $key . }}
{{- end }}
{{- end }}

{{- with .Values.image }}
{{- $version := ternary (printf "@%s" .digest) (printf ":%s" (.tag | default $.Chart.AppVersion)) (not (empty .digest)) }}
{{- $_ := set $container "image" (print .repository $version) }}
{{- $_ := set $container "imagePullPolicy" .pullPolicy }}
{{- end }}
{{- $_ := set $container "args" (concat $container.args (list "--log-level" .Values.logLevel "--log-format" .Values.logFormat)) }}
{{- $_ := set $container "resources" .Values.resources }}
{{- with .Values.env }}
{{- $_ := set $container "env" . }}
{{- end }}
{{- $numbers := include "berth.ports" . | fromYaml }}
{{- /* A cluster without the visibility API may have given its port to something else. */ -}}
{{- if has $numbers.visibility (omit $numbers "visibility" | values) }}
{{- $_ := unset $numbers "visibility" }}
{{- end }}
{{- $ports := list }}
{{- range $port := $container.ports }}
{{- with index $numbers $port.name }}
{{- $ports = append $ports (set $port "containerPort" .) }}
{{- end }}
{{- end }}
{{- $_ := set $container "ports" $ports }}

{{- if .Values.certManager.enabled }}
{{- $mount := (include "berth.read" (list . "cert-manager/mount.yaml") | fromJsonArray | first).spec.template.spec }}
{{- $_ := set $pod "volumes" (concat $pod.volumes $mount.volumes) }}
{{- $_ := set $container "volumeMounts" (concat $container.volumeMounts (first $mount.containers).volumeMounts) }}
{{- end }}

{{- include "berth.write" $objects.Deployment }}
{{- include "berth.write" $objects.PodDisruptionBudget }}
{{- if eq .Values.priorityClassName $objects.PriorityClass.metadata.name }}
{{- include "berth.write" $objects.PriorityClass }}
{{- end }}
