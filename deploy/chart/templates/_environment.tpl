{{/* Takes the values of `database`, `redis` or `artifacts`. Empty unless the chart runs that store. */}}
{{- define "everlearn.bundles" -}}
{{- if not (or .url .existingSecret) }}true{{ end -}}
{{- end -}}

{{/* The Secret that holds a key: the user's, else the one made from values, else the generated one.
Takes (list $ existingSecret givenValue). */}}
{{- define "everlearn.secretName" -}}
{{- index . 1 | default (printf "%s-%s" (include "everlearn.name" (first .)) (empty (last .) | ternary "generated" "given")) -}}
{{- end -}}

{{/* Takes (list $ variable key existingSecret givenValue). */}}
{{- define "everlearn.secretVariable" -}}
- name: {{ index . 1 }}
  valueFrom:
    secretKeyRef:
      name: {{ include "everlearn.secretName" (list (first .) (index . 3) (last .)) | quote }}
      key: {{ index . 2 }}
{{- end -}}

{{/* A bundled store's password. Takes (list $ variable key). */}}
{{- define "everlearn.generatedVariable" -}}
{{ include "everlearn.secretVariable" (concat . (list (first .).Values.passwords.existingSecret "")) }}
{{- end -}}

{{- define "everlearn.databaseEnvironment" -}}
{{- with .Values.database -}}
{{- if include "everlearn.bundles" . -}}
{{ include "everlearn.generatedVariable" (list $ "POSTGRES_PASSWORD" "postgres-password") }}
- name: EVERLEARN_DATABASE_URL
  value: postgresql://everlearn:$(POSTGRES_PASSWORD)@{{ include "everlearn.name" $ }}-postgres:5432/everlearn
{{- else -}}
{{ include "everlearn.secretVariable" (list $ "EVERLEARN_DATABASE_URL" "database-url" .existingSecret .url) }}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "everlearn.redisEnvironment" -}}
{{- with .Values.redis -}}
{{- if include "everlearn.bundles" . -}}
{{ include "everlearn.generatedVariable" (list $ "REDIS_PASSWORD" "redis-password") }}
- name: EVERLEARN_REDIS_URL
  value: redis://:$(REDIS_PASSWORD)@{{ include "everlearn.name" $ }}-redis:6379/0
{{- else -}}
{{ include "everlearn.secretVariable" (list $ "EVERLEARN_REDIS_URL" "redis-url" .existingSecret .url) }}
{{- end -}}
{{- end -}}
{{- end -}}

{{- define "everlearn.artifactsEnvironment" -}}
{{- with .Values.artifacts -}}
- {name: EVERLEARN_S3_REGION, value: {{ .region | quote }}}
{{- if include "everlearn.bundles" . }}
- {name: EVERLEARN_ARTIFACTS_URL, value: "s3://everlearn/artifacts"}
- {name: EVERLEARN_S3_ENDPOINT_URL, value: "http://{{ include "everlearn.name" $ }}-s3:8333"}
- {name: EVERLEARN_S3_ACCESS_KEY_ID, value: everlearn}
{{ include "everlearn.generatedVariable" (list $ "EVERLEARN_S3_SECRET_ACCESS_KEY" "s3-secret-access-key") }}
{{- else }}
- {name: EVERLEARN_ARTIFACTS_URL, value: {{ .url | quote }}}
{{- with .endpointUrl }}
- {name: EVERLEARN_S3_ENDPOINT_URL, value: {{ . | quote }}}
{{- end }}
{{- if or .existingSecret .accessKeyId }}
{{ include "everlearn.secretVariable" (list $ "EVERLEARN_S3_ACCESS_KEY_ID" "s3-access-key-id" .existingSecret .accessKeyId) }}
{{ include "everlearn.secretVariable" (list $ "EVERLEARN_S3_SECRET_ACCESS_KEY" "s3-secret-access-key" .existingSecret .secretAccessKey) }}
{{- end }}
{{- end }}
{{- end -}}
{{- end -}}

{{/* Prometheus and `helm test` have an inference key of their own, so that clients' keys can change. */}}
{{- define "everlearn.keysEnvironment" -}}
{{- with .Values.auth -}}
{{ include "everlearn.secretVariable" (list $ "CLIENT_KEYS" "api-keys" .existingSecret .apiKeys) }}
{{ include "everlearn.secretVariable" (list $ "MONITOR_KEY" "monitor-key" .existingSecret "") }}
- {name: EVERLEARN_API_KEYS, value: "$(CLIENT_KEYS),$(MONITOR_KEY)"}
{{ include "everlearn.secretVariable" (list $ "EVERLEARN_ADMIN_KEYS" "admin-keys" .existingSecret .adminKeys) }}
{{- end -}}
{{- end -}}

{{/* What every Everlearn container gets. Takes (list $ theComponent'sValues). */}}
{{- define "everlearn.environment" -}}
{{- $ := first . -}}
{{- $own := last . -}}
- {name: EVERLEARN_DATA_DIR, value: /var/lib/everlearn}
- {name: EVERLEARN_DEVICE, value: {{ $own.device | default "cpu" | quote }}}
- {name: OMP_NUM_THREADS, value: {{ $own.threads | default 1 | quote }}}
- {name: HF_HOME, value: /var/cache/everlearn}
{{- if eq $.Values.modelCache.type "image" }}
- {name: HF_HUB_OFFLINE, value: "1"}
{{- end }}
{{ include "everlearn.databaseEnvironment" $ }}
{{ include "everlearn.redisEnvironment" $ }}
{{ include "everlearn.artifactsEnvironment" $ }}
{{- range $name, $value := $.Values.settings }}
- name: EVERLEARN_{{ $name }}
  {{- if kindIs "slice" $value }}
  value: {{ join "," $value | quote }}
  {{- else }}
  {{- /* As JSON, since Helm would print a large number as 2.68435456e+08. */}}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
  {{- end }}
{{- end }}
{{- with $.Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end -}}

{{/* The secrets that were given as values, as a Secret's data. */}}
{{- define "everlearn.given" -}}
{{- $given := dict
  "api-keys" (join "," .Values.auth.apiKeys)
  "admin-keys" (join "," .Values.auth.adminKeys)
  "database-url" .Values.database.url
  "redis-url" .Values.redis.url
  "s3-access-key-id" .Values.artifacts.accessKeyId
  "s3-secret-access-key" .Values.artifacts.secretAccessKey -}}
{{- range $key, $value := $given }}
{{- if $value }}
{{ $key }}: {{ b64enc $value | quote }}
{{- end }}
{{- end }}
{{- end -}}
