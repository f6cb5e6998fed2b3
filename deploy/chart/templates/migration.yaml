{{- /* Not a hook: one before install would run before the bundled database exists, and one after it would
never run under --wait, since no server is ready until it has. */}}
{{- define "everlearn.migration" -}}
{{- /* With the growing pause between tries, this outlasts a database's first start. */ -}}
backoffLimit: 10
template:
  metadata:
    labels:
      {{- include "everlearn.labels" (list $ "migrate") | nindent 6 }}
    {{- with .Values.jobs.podAnnotations }}
    annotations: {{ toJson . }}
    {{- end }}
  spec:
    restartPolicy: OnFailure
    {{- include "everlearn.pod" (list $ .Values.jobs) | nindent 4 }}
    containers:
      - name: migrate
        command: [everlearn, migrate]
        {{- include "everlearn.container" (list $ .Values.jobs) | nindent 8 }}
{{- end }}
{{- $spec := include "everlearn.migration" $ }}
apiVersion: batch/v1
kind: Job
metadata:
  {{- /* A Job can't be changed, so each is a new one. The hash is for tools whose revision is always 1. */}}
  name: {{ include "everlearn.name" $ }}-migrate-{{ .Release.Revision }}-{{ print $spec (include "everlearn.given" $) | sha256sum | trunc 6 }}
  labels:
    {{- include "everlearn.labels" (list $ "migrate") | nindent 4 }}
spec:
  {{- $spec | nindent 2 }}
