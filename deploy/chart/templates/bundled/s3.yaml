{{- if include "everlearn.bundles" .Values.artifacts }}
{{- $own := .Values.artifacts.bundled }}
{{ include "everlearn.store" (list $ "s3" 8333 1000) }}
      containers:
        - name: s3
          {{- include "everlearn.storeContainer" $own | nindent 10 }}
          {{- /* Only the S3 gateway checks keys, so the rest listens on loopback. To Go, 0.0.0.0 includes IPv6. */}}
          command:
            - weed
            - server
            - -dir=/data
            - -ip=127.0.0.1
            - -master.peers=none
            - -master.telemetry=false
            - -master.volumeSizeLimitMB=256
            - -volume.max=0
            - -volume.preStopSeconds=0
            - -s3
            - -s3.ip.bind=0.0.0.0
            - -s3.port=8333
            - -s3.port.iceberg=0
          env:
            - {name: AWS_ACCESS_KEY_ID, value: everlearn}
            {{- include "everlearn.generatedVariable" (list $ "AWS_SECRET_ACCESS_KEY" "s3-secret-access-key") | nindent 12 }}
          ports: [{containerPort: 8333}]
          readinessProbe:
            httpGet: {path: /healthz, port: 8333}
            periodSeconds: 3
            timeoutSeconds: 3
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        {{- include "everlearn.claim" (list "ReadWriteOnce" $own.storage) | nindent 8 }}
{{- end }}
