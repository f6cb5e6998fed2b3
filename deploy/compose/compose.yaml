# A fleet on one machine. Run ./make-env first. See docs/how-to/deploy.md.
name: everlearn

x-everlearn: &everlearn
  image: everlearn:cpu
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/var/lib/everlearn:uid=10001,gid=10001"]
  # /tmp is on disk, since uploads pass through it.
  volumes: ["models:/var/cache/everlearn", /tmp]
  # Any other EVERLEARN_* setting can go here.
  env_file: [{path: settings.env, required: false}]
  environment:
    EVERLEARN_DATABASE_URL: postgresql://everlearn:${POSTGRES_PASSWORD:?run make-env}@postgres:5432/everlearn
    EVERLEARN_REDIS_URL: redis://:${REDIS_PASSWORD:?run make-env}@redis:6379/0
    EVERLEARN_ARTIFACTS_URL: s3://everlearn/artifacts
    EVERLEARN_S3_ENDPOINT_URL: http://s3:8333
    EVERLEARN_S3_ACCESS_KEY_ID: everlearn
    EVERLEARN_S3_SECRET_ACCESS_KEY: ${S3_SECRET_ACCESS_KEY:?run make-env}
    EVERLEARN_S3_REGION: us-east-1
    EVERLEARN_API_KEYS: ${EVERLEARN_API_KEYS:?run make-env}
    EVERLEARN_ADMIN_KEYS: ${EVERLEARN_ADMIN_KEYS:?run make-env}

x-long-running: &long-running
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
    s3: {condition: service_healthy}

x-often: &often
  interval: 3s
  timeout: 5s
  retries: 5
  start_period: 2m

services:
  # It builds the image that the server and the learner also run.
  migrate:
    <<: *everlearn
    pull_policy: build
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
      args:
        TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  server:
    <<: [*everlearn, *long-running]
    command: [serve, --host, "*", --port, "8000", --no-learner]
    # For several servers, give a range such as PORTS=8000-8002.
    ports: ["127.0.0.1:${PORTS:-8000}:8000"]
    healthcheck:
      <<: *often
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]

  learner:
    <<: [*everlearn, *long-running]
    command: [learner]
    cpu_shares: 256  # serving comes first

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: everlearn
      POSTGRES_DB: everlearn
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make-env}
    shm_size: 1gb  # parallel queries outgrow the default 64 MB
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *often
      # Over TCP: while it first sets up, the image runs a server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, everlearn]

  # It keeps nothing on disk: all that it holds is delivered again from SQL.
  redis:
    image: redis:7.2-alpine
    restart: unless-stopped
    command: [redis-server, --bind, "*", "-::*", --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?run make-env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run make-env}
    healthcheck:
      <<: *often
      test: [CMD, redis-cli, -p, "6379", ping]

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only the S3 gateway checks keys, so the rest listens on loopback.
    entrypoint: [weed]
    command:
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
    environment:
      AWS_ACCESS_KEY_ID: everlearn
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_ACCESS_KEY:?run make-env}
    volumes: ["s3:/data"]
    healthcheck:
      <<: *often
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]

volumes:
  models:
  postgres:
  s3:
