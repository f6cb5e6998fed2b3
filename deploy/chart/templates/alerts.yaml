{{- with .Values.monitoring.alerts }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "everlearn.name" $ }}
  labels:
    {{- merge (dict) .labels (include "everlearn.labels" (list $ "monitoring") | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- /* The rules are not a template, since their messages are Prometheus' own templates. */}}
  {{- $.Files.Get "files/alerts.yaml"
    | replace "$release" (printf "namespace=%q, job=%q" $.Release.Namespace (include "everlearn.name" $))
    | replace "$errorShare" (toJson .errorShare)
    | replace "$slowSeconds" (toJson .slowSeconds)
    | replace "$plainShare" (toJson .plainShare)
    | nindent 2 }}
{{- end }}
{{- end }}
