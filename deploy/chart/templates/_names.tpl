{{/* Short enough to take any suffix. A name that is cut keeps a hash, so that two releases stay apart. */}}
{{- define "everlearn.name" -}}
{{- $name := ternary .Release.Name (printf "%s-everlearn" .Release.Name) (contains "everlearn" .Release.Name) -}}
{{- if gt (len $name) 40 -}}
{{- printf "%s-%s" (trunc 33 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end -}}

{{- define "everlearn.release" -}}
app.kubernetes.io/name: everlearn
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "everlearn.selector" -}}
{{ include "everlearn.release" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "everlearn.labels" -}}
{{- $ := first . -}}
{{ include "everlearn.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" }}
{{- end -}}

{{/* The name and labels of a component's objects. Takes (list $ component). */}}
{{- define "everlearn.metadata" -}}
name: {{ include "everlearn.name" (first .) }}-{{ last . }}
labels:
  {{- include "everlearn.labels" . | nindent 2 }}
{{- end -}}
