{{- if include "everlearn.bundles" .Values.redis }}
{{ include "everlearn.store" (list $ "redis" 6379 999) }}
      containers:
        - name: redis
          {{- include "everlearn.storeContainer" .Values.redis.bundled | nindent 10 }}
          {{- /* It keeps nothing on disk: all that it holds is delivered again from SQL. -::* is IPv6, if there is any. */}}
          command: [redis-server, --bind, "*", "-::*", --port, "6379", --save, "", --requirepass, $(REDIS_PASSWORD)]
          env:
            {{- include "everlearn.generatedVariable" (list $ "REDIS_PASSWORD" "redis-password") | nindent 12 }}
          ports: [{containerPort: 6379}]
          readinessProbe:
            tcpSocket: {port: 6379}
            periodSeconds: 3
{{- end }}
