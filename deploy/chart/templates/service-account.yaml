apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "everlearn.name" $ }}
  labels:
    {{- include "everlearn.labels" (list $ "identity") | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false
