{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
{{- $name := include "everlearn.name" $ }}
{{- $release := printf "%s/%s" $.Release.Namespace $name }}
{{- $dashboard := $.Files.Get "files/dashboard.yaml"
  | replace "$release" (printf "namespace=%q, job=%q" $.Release.Namespace $name)
  | fromYaml }}
{{- $_ := set $dashboard "title" (printf "Everlearn (%s)" $release) }}
{{- $_ := set $dashboard "uid" (printf "everlearn-%s" (sha256sum $release | trunc 12)) }}
{{- $panels := list }}
{{- range $index, $panel := $dashboard.panels }}
{{- $targets := list }}
{{- range $number, $target := $panel.targets }}
{{- $targets = append $targets (set $target "refId" (substr $number (int (add1 $number)) "ABCDEF")) }}
{{- end }}
{{- $panels = append $panels (dict
  "id" (add1 $index)
  "type" "timeseries"
  "title" $panel.title
  "datasource" (dict "type" "prometheus" "uid" "${source}")
  "gridPos" (dict "w" 8 "h" 8 "x" (mul 8 (mod $index 3)) "y" (mul 8 (div $index 3)))
  "fieldConfig" (dict "defaults" (dict "unit" $panel.unit) "overrides" list)
  "targets" $targets) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels:
    {{- merge (dict) .labels (include "everlearn.labels" (list $ "monitoring") | fromYaml) | toYaml | nindent 4 }}
data:
  {{ $.Release.Namespace }}-{{ $name }}.json: |
    {{- set $dashboard "panels" $panels | toPrettyJson | nindent 4 }}
{{- end }}
{{- end }}
