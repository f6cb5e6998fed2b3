{{- with .Values.monitoring.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "everlearn.name" $ }}
  labels:
    {{- merge (dict) .labels (include "everlearn.labels" (list $ "monitoring") | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "everlearn.selector" (list $ "server") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .interval }}
      authorization:
        type: Bearer
        credentials:
          name: {{ include "everlearn.secretName" (list $ $.Values.auth.existingSecret "") | quote }}
          key: monitor-key
{{- end }}
{{- end }}
