{{- $kept := (lookup "v1" "Secret" .Release.Namespace (printf "%s-generated" (include "everlearn.name" $))).data | default dict }}
{{- $bundled := list .Values.database .Values.redis .Values.artifacts }}
{{- $needed := not .Values.auth.existingSecret }}
{{- if not .Values.passwords.existingSecret }}
{{- range $bundled }}{{ $needed = or $needed (include "everlearn.bundles" .) }}{{ end }}
{{- end }}
{{- if $needed }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "everlearn.metadata" (list $ "generated") | nindent 2 }}
  annotations:
    {{- /* The database's volume outlives the release, and is of no use without its password. */}}
    helm.sh/resource-policy: keep
{{- /* `helm template` and Argo CD can't see the cluster, so they make new passwords each time. Those must not
replace the one that the database was set up with. */}}
{{- if not (lookup "v1" "Secret" .Release.Namespace "") }}
immutable: true
{{- end }}
data:
  {{- /* All of them, used or not, so that every revision holds the same ones. */}}
  {{- range list "api-keys" "admin-keys" "monitor-key" "postgres-password" "redis-password" "s3-secret-access-key" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
{{- with include "everlearn.given" $ }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "everlearn.metadata" (list $ "given") | nindent 2 }}
data:
  {{- trim . | nindent 2 }}
{{- end }}
