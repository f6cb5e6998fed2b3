{{/* A bundled store's Service, and its StatefulSet down to the pod's spec. Takes (list $ component port userId). */}}
{{- define "everlearn.store" -}}
{{- $ := first . -}}
{{- $component := list $ (index . 1) -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "everlearn.metadata" $component | nindent 2 }}
spec:
  selector:
    {{- include "everlearn.selector" $component | nindent 4 }}
  ports:
    - {name: {{ index . 1 }}, port: {{ index . 2 }}, targetPort: {{ index . 2 }}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "everlearn.metadata" $component | nindent 2 }}
spec:
  serviceName: {{ include "everlearn.name" $ }}-{{ index . 1 }}
  replicas: 1
  selector:
    matchLabels:
      {{- include "everlearn.selector" $component | nindent 6 }}
  template:
    metadata:
      {{- /* No version among them, so that a new release of Everlearn does not restart the store. */}}
      labels:
        {{- include "everlearn.selector" $component | nindent 8 }}
    spec:
      {{- include "everlearn.restrictedPod" (list $ (last .)) | nindent 6 }}
      {{- if $.Values.image.pullSecrets }}
      {{- include "everlearn.pullSecrets" $ | nindent 6 }}
      {{- end }}
{{- end -}}

{{/* Takes the store's `bundled` values. */}}
{{- define "everlearn.storeContainer" -}}
image: {{ quote .image }}
{{ include "everlearn.restrictedContainer" . }}
resources:
  {{- toYaml .resources | nindent 2 }}
{{- end -}}
