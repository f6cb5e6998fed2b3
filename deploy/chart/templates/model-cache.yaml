{{- if and (eq .Values.modelCache.type "shared") (not .Values.modelCache.existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "everlearn.metadata" (list $ "models") | nindent 2 }}
spec:
  {{- include "everlearn.claim" (list "ReadWriteMany" .Values.modelCache.storage) | nindent 2 }}
{{- end }}
