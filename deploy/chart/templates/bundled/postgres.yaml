{{- if include "everlearn.bundles" .Values.database }}
{{- $own := .Values.database.bundled }}
{{ include "everlearn.store" (list $ "postgres" 5432 999) }}
      containers:
        - name: postgres
          {{- include "everlearn.storeContainer" $own | nindent 10 }}
          env:
            - {name: POSTGRES_USER, value: everlearn}
            - {name: POSTGRES_DB, value: everlearn}
            {{- include "everlearn.generatedVariable" (list $ "POSTGRES_PASSWORD" "postgres-password") | nindent 12 }}
            {{- /* Below the mount, which PostgreSQL doesn't own and which may hold lost+found. */}}
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
          ports: [{containerPort: 5432}]
          readinessProbe:
            {{- /* Over TCP: while it first sets up, the image runs a server on the socket alone. */}}
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, everlearn]}
            periodSeconds: 3
            timeoutSeconds: 3
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: socket, mountPath: /var/run/postgresql}
            - {name: shm, mountPath: /dev/shm}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: socket, emptyDir: {}}
        {{- /* Parallel queries outgrow a container's own 64 MB. */}}
        - {name: shm, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        {{- include "everlearn.claim" (list "ReadWriteOnce" $own.storage) | nindent 8 }}
{{- end }}
