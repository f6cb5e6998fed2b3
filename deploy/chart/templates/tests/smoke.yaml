apiVersion: v1
kind: Pod
metadata:
  {{- include "everlearn.metadata" (list $ "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    {{- with .Values.jobs.podAnnotations }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  restartPolicy: Never
  {{- include "everlearn.pod" (list $ .Values.jobs) | nindent 2 }}
  containers:
    - name: test
      command: [sh, -c, "everlearn doctor && everlearn generate 'inform(area=north)'"]
      {{- include "everlearn.container" (list $ .Values.jobs) | nindent 6 }}
        - {name: EVERLEARN_URL, value: "http://{{ include "everlearn.name" $ }}:{{ .Values.service.port }}"}
        {{- include "everlearn.secretVariable" (list $ "EVERLEARN_KEY" "monitor-key" .Values.auth.existingSecret "") | nindent 8 }}
