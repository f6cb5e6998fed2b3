{{- define "everlearn.ownPods" -}}
podSelector:
  matchLabels:
    {{- include "everlearn.release" $ | nindent 4 }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
{{- /* Closes every pod of the release. The policies below open one port each. */}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "everlearn.metadata" (list $ "default") | nindent 2 }}
spec:
  {{- include "everlearn.ownPods" $ | nindent 2 }}
  {{- if .Values.networkPolicy.egress }}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if include "everlearn.isOpenShift" $ }}
    {{- /* A policy sees the port of the DNS pods, not that of their Service. */}}
    - ports: [{port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    {{- end }}
    - to:
        - {{ include "everlearn.ownPods" $ | indent 10 | trim }}
    {{- toYaml .Values.networkPolicy.egress | nindent 4 }}
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
{{- $ports := dict "server" 8000 }}
{{- if include "everlearn.bundles" .Values.database }}{{ $_ := set $ports "postgres" 5432 }}{{ end }}
{{- if include "everlearn.bundles" .Values.redis }}{{ $_ := set $ports "redis" 6379 }}{{ end }}
{{- if include "everlearn.bundles" .Values.artifacts }}{{ $_ := set $ports "s3" 8333 }}{{ end }}
{{- range $component, $port := $ports }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "everlearn.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "everlearn.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ $port }}, protocol: TCP}]
      {{- if or (ne $component "server") $.Values.networkPolicy.from }}
      from:
        - {{ include "everlearn.ownPods" $ | indent 10 | trim }}
        {{- if eq $component "server" }}
        {{- toYaml $.Values.networkPolicy.from | nindent 8 }}
        {{- end }}
      {{- end }}
{{- end }}
{{- end }}
