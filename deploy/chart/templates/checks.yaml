{{- /* Values that are each valid, but would be ignored or would fail together. This renders nothing. */}}
{{- range $name, $_ := .Values.settings }}
{{- if not (has $name ($.Files.Lines "files/settings.txt")) }}
{{- fail (printf "settings.%s is no setting: see the chart's files/settings.txt" $name) }}
{{- end }}
{{- end }}
{{- range $name := list "database" "redis" }}
{{- $store := get $.Values $name }}
{{- if and $store.url $store.existingSecret }}
{{- fail (printf "give %s.url or %s.existingSecret, not both" $name $name) }}
{{- end }}
{{- end }}
{{- with .Values.auth }}
{{- if and .existingSecret (or .apiKeys .adminKeys) }}
{{- fail "give auth.existingSecret or the keys themselves, not both" }}
{{- end }}
{{- end }}
{{- with .Values.artifacts }}
{{- if and (not .url) (or .endpointUrl .accessKeyId .secretAccessKey .existingSecret) }}
{{- fail "artifacts.url is needed with an S3 endpoint or keys" }}
{{- else if ne (empty .accessKeyId) (empty .secretAccessKey) }}
{{- fail "artifacts.accessKeyId and artifacts.secretAccessKey go together" }}
{{- else if and .existingSecret .accessKeyId }}
{{- fail "give artifacts.existingSecret or the keys themselves, not both" }}
{{- end }}
{{- end }}
{{- with .Values.modelCache }}
{{- if and .existingClaim (ne .type "shared") }}
{{- fail "modelCache.existingClaim needs modelCache.type=shared" }}
{{- end }}
{{- end }}
{{- if gt (int .Values.autoscaling.minReplicas) (int .Values.autoscaling.maxReplicas) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" }}
{{- end }}
{{- if and .Values.ingress.enabled (not .Values.ingress.host) }}
{{- fail "ingress.host is needed with ingress.enabled" }}
{{- end }}
