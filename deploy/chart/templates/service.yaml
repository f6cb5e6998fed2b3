apiVersion: v1
kind: Service
metadata:
  name: {{ include "everlearn.name" $ }}
  labels:
    {{- include "everlearn.labels" (list $ "server") | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "everlearn.selector" (list $ "server") | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
