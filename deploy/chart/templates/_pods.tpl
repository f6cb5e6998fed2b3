{{- define "everlearn.isOpenShift" -}}
{{- if or .Values.openShift (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}true{{ end -}}
{{- end -}}

{{/* What every pod has, to meet the "restricted" Pod Security Standard. Takes (list $ userId). */}}
{{- define "everlearn.restrictedPod" -}}
automountServiceAccountToken: false
{{- /* Service links would set EVERLEARN_* variables, which are read as settings. */}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- /* OpenShift gives each namespace its own ids, and admits no others. */}}
  {{- if not (include "everlearn.isOpenShift" (first .)) }}
  runAsUser: {{ last . }}
  runAsGroup: {{ last . }}
  fsGroup: {{ last . }}
  {{- end }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{- define "everlearn.restrictedContainer" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "everlearn.pullSecrets" -}}
imagePullSecrets: [{{ range .Values.image.pullSecrets }}{name: {{ quote . }}}, {{ end }}]
{{- end -}}

{{/* A Deployment's pod metadata. Takes (list $ component). */}}
{{- define "everlearn.podMetadata" -}}
{{- $ := first . -}}
labels:
  {{- include "everlearn.labels" . | nindent 2 }}
annotations:
  {{- /* A changed key or address replaces the pods. */}}
  checksum/given: {{ include "everlearn.given" $ | sha256sum | quote }}
  {{- with (get $.Values (last .)).podAnnotations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end -}}

{{/* An Everlearn pod, but for its containers. Takes (list $ theComponent'sValues). */}}
{{- define "everlearn.pod" -}}
{{- $ := first . -}}
{{- $own := last . -}}
serviceAccountName: {{ include "everlearn.name" $ }}
{{ include "everlearn.restrictedPod" (list $ 10001) }}
{{- if $.Values.image.pullSecrets }}
{{ include "everlearn.pullSecrets" $ }}
{{- end }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" }}
{{- with get $own $field }}
{{ $field }}:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
volumes:
  - {name: data, emptyDir: {}}
  - {name: tmp, emptyDir: {}}
  {{- range $number, $name := $.Values.configMaps }}
  - {name: config-{{ $number }}, configMap: {name: {{ quote $name }}}}
  {{- end }}
  {{- with $.Values.modelCache }}
  {{- if eq .type "pod" }}
  - {name: models, emptyDir: {}}
  {{- else if eq .type "shared" }}
  - name: models
    persistentVolumeClaim:
      claimName: {{ .existingClaim | default (printf "%s-models" (include "everlearn.name" $)) | quote }}
  {{- end }}
  {{- end }}
{{- end -}}

{{/* An Everlearn container, ending in its `env` so that more can follow. Takes (list $ theComponent'sValues). */}}
{{- define "everlearn.container" -}}
{{- $ := first . -}}
image: {{ printf "%s:%s" $.Values.image.repository ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
{{ include "everlearn.restrictedContainer" $ }}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml (last .).resources | nindent 2 }}
volumeMounts:
  - {name: data, mountPath: /var/lib/everlearn}
  - {name: tmp, mountPath: /tmp}
  {{- range $number, $name := $.Values.configMaps }}
  - {name: config-{{ $number }}, mountPath: {{ printf "/etc/everlearn/%s" $name | quote }}, readOnly: true}
  {{- end }}
  {{- if ne $.Values.modelCache.type "image" }}
  - {name: models, mountPath: /var/cache/everlearn}
  {{- end }}
env:
  {{- include "everlearn.environment" . | nindent 2 }}
{{- end -}}

{{/* Takes (list $ theComponent'sValues). */}}
{{- define "everlearn.prefetch" -}}
initContainers:
  - name: download
    command: [everlearn, download]
    {{- include "everlearn.container" . | nindent 4 }}
{{- end -}}

{{/* A claim's spec. Takes (list accessMode theStorageValues). */}}
{{- define "everlearn.claim" -}}
accessModes: [{{ first . }}]
{{- with (last .).className }}
storageClassName: {{ quote . }}
{{- end }}
resources:
  requests: {storage: {{ (last .).size | quote }}}
{{- end -}}
