apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "everlearn.metadata" (list $ "learner") | nindent 2 }}
spec:
  replicas: {{ .Values.learner.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {{ toJson .Values.learner.rollingUpdate }}
  selector:
    matchLabels:
      {{- include "everlearn.selector" (list $ "learner") | nindent 6 }}
  template:
    metadata:
      {{- include "everlearn.podMetadata" (list $ "learner") | nindent 6 }}
    spec:
      {{- include "everlearn.pod" (list $ .Values.learner) | nindent 6 }}
      {{- if .Values.modelCache.prefetch }}
      {{- include "everlearn.prefetch" (list $ .Values.learner) | nindent 6 }}
      {{- end }}
      containers:
        {{- /* No probes: it has no port, and one that stops renewing its lease loses its task. */}}
        - name: learner
          command: [everlearn, learner]
          {{- include "everlearn.container" (list $ .Values.learner) | nindent 10 }}
