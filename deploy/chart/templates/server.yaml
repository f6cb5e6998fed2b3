apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "everlearn.metadata" (list $ "server") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.server.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {{ toJson .Values.server.rollingUpdate }}
  selector:
    matchLabels:
      {{- include "everlearn.selector" (list $ "server") | nindent 6 }}
  template:
    metadata:
      {{- include "everlearn.podMetadata" (list $ "server") | nindent 6 }}
    spec:
      {{- include "everlearn.pod" (list $ .Values.server) | nindent 6 }}
      {{- /* The drain, then 10 s for open requests, then time to exit. */}}
      terminationGracePeriodSeconds: {{ add .Values.server.drainSeconds 20 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "everlearn.selector" (list $ "server") | nindent 14 }}
      {{- if .Values.modelCache.prefetch }}
      {{- include "everlearn.prefetch" (list $ .Values.server) | nindent 6 }}
      {{- end }}
      containers:
        - name: server
          command: [everlearn, serve, --host, "*", --port, "8000", --no-learner]
          {{- include "everlearn.container" (list $ .Values.server) | nindent 10 }}
            {{- include "everlearn.keysEnvironment" $ | nindent 12 }}
            - {name: EVERLEARN_DRAIN_SECONDS, value: {{ .Values.server.drainSeconds | quote }}}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div (add1 .Values.server.startupSeconds) 2 }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
