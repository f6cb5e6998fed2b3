# See docs/how-to/deploy.md. Each `existingSecret` names a Secret of yours; one Secret can serve for all.

image:
  # No image is published: build deploy/Dockerfile and push it where the cluster can pull it.
  repository: everlearn
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Any other setting, without its EVERLEARN_ prefix, such as KEEP_VERSIONS: 10.
settings:
  LOG_FORMAT: json

# More variables for every Everlearn container, in Kubernetes' form, such as HF_TOKEN.
extraEnv: []

# ConfigMaps of yours, each mounted at /etc/everlearn/NAME, such as one with a Rasa mapping.
configMaps: []

# Keys that are not given are generated at install, and kept.
auth:
  apiKeys: []
  adminKeys: []
  existingSecret: ""  # api-keys, admin-keys, monitor-key

# Those of the bundled stores are generated too. Argo CD and `helm template` need both Secrets to be yours.
passwords:
  existingSecret: ""  # postgres-password, redis-password, s3-secret-access-key; letters and digits only

# Leaves the pods' user ids to the cluster. Helm detects OpenShift, but `helm template` can't.
openShift: false

# With neither `url` nor `existingSecret`, the chart runs one PostgreSQL pod, with no backups.
database:
  url: ""
  existingSecret: ""  # database-url
  bundled:
    image: postgres:15-bookworm
    storage: {size: 8Gi, className: ""}
    resources:
      requests: {cpu: 100m, memory: 256Mi}

# With neither `url` nor `existingSecret`, the chart runs one Redis pod.
redis:
  url: ""
  existingSecret: ""  # redis-url
  bundled:
    image: redis:7.2-alpine
    resources:
      requests: {cpu: 50m, memory: 64Mi}

# With no `url` (s3://bucket/prefix), the chart runs one SeaweedFS pod, with no backups.
artifacts:
  url: ""
  endpointUrl: ""  # empty for AWS
  region: us-east-1
  # With no keys, the pod's own identity is used: see serviceAccount.annotations.
  accessKeyId: ""
  secretAccessKey: ""
  existingSecret: ""  # s3-access-key-id, s3-secret-access-key
  bundled:
    image: chrislusf/seaweedfs:4.18
    storage: {size: 20Gi, className: ""}
    resources:
      requests: {cpu: 100m, memory: 256Mi}

# Where pretrained backbones are kept.
modelCache:
  # pod: each pod downloads what it needs. shared: one ReadWriteMany volume.
  # image: they were built in with DOWNLOAD_MODELS=true, and the model hub is never asked.
  type: pod
  # Download before a pod starts, not on first use. A pod with an empty cache then needs the hub to start.
  prefetch: false
  existingClaim: ""  # for `shared`; else the chart makes one
  storage: {size: 10Gi, className: ""}

server:
  replicas: 2
  device: cpu
  threads: 2  # else torch starts one for each of the node's cores
  # How long a stopping server goes on serving, while the Service and the Ingress drop it.
  drainSeconds: 5
  # How long a new server may take to listen.
  startupSeconds: 300
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 4Gi}
  rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

learner:
  # One model's tasks run in order, so learners beyond the number of models are only spares.
  replicas: 1
  device: cpu
  threads: 2
  resources:
    requests: {cpu: "1", memory: 2Gi}
    limits: {memory: 8Gi}
  # No surge, so that an upgrade needs no spare GPU. Tasks wait in the queue meanwhile.
  rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The migration and `helm test`.
jobs:
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Of the servers. It needs the cluster's metrics server.
autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 8
  targetCpu: 1200m  # a pod's average; not a share of its request, which may be far below its threads
  extraMetrics: []

disruptionBudget:
  enabled: true
  maxUnavailable: 1

serviceAccount:
  annotations: {}

service:
  type: ClusterIP
  port: 8000
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  # Uploads go up to 256 MiB and progress is streamed: raise your controller's limits here.
  annotations: {}

networkPolicy:
  enabled: true
  # Peers that may reach the servers; list the Ingress controller and Prometheus too. Empty means any.
  from: []
  # Rules for what Everlearn may reach besides DNS and the release's own pods. Empty means anything.
  egress: []

# The first two need the Prometheus Operator, and the third Grafana's dashboard sidecar.
monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
    errorShare: 0.01
    slowSeconds: 1
    plainShare: 0.2
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
