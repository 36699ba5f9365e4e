# See docs/deployment.md. Servers listen on every interface of their own container; the host publishes loopback alone.
name: decision-value

x-app: &app
  image: decision-value:local
  pull_policy: never # the service `code` builds it
  user: "1000:1000"
  init: true
  restart: unless-stopped

x-environment: &environment
  DV_HOME: /dv
  DAGSTER_HOME: /dagster
  DV_DAGSTER_HOME: /dagster
  DV_DAGSTER_DATABASE: postgresql+psycopg2://dv@postgres:5432/dagster
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  DV_MLFLOW_URI: http://mlflow:5000
  DV_MLFLOW_URL: http://127.0.0.1:5000
  DV_REPORT_URL: http://127.0.0.1:8000
  DV_CODE_HOST: ${DV_CODE_HOST:-code}
  DV_CODE_PORT: "4000"
  DV_SOURCE: ${DV_SOURCE:-/source}
  DV_SCHEDULER: ${DV_SCHEDULER:-}
  SB_USERNAME: ${SB_USERNAME:-}
  SB_PASSWORD: ${SB_PASSWORD:-}
  DAGSTER_DISABLE_TELEMETRY: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"
  MLFLOW_MODEL_CATALOG_URI: ""

x-data: &data
  - home:/dv
  - ${DV_SOURCE_FOLDER:-./source}:/source:ro

x-patience: &patience
  interval: 15s
  timeout: 30s
  retries: 8
  start_period: 60s

x-code: &code
  <<: *app
  environment: *environment
  volumes: *data
  command: [dagster, api, grpc, -m, dv_assets.definitions, -h, 0.0.0.0, -p, "4000"]
  depends_on:
    postgres: {condition: service_healthy}
    mlflow: {condition: service_healthy}
  healthcheck:
    <<: *patience
    test: [CMD, dagster, api, grpc-health-check, -p, "4000"]

services:
  postgres:
    image: postgres:16
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: dv
      POSTGRES_DB: dagster
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./deploy/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, dv, -d, mlflow]

  mlflow:
    <<: *app
    environment:
      <<: *environment
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    volumes: ["mlflow:/mlflow"]
    command:
      [mlflow, server, --backend-store-uri, "postgresql+psycopg2://dv@postgres:5432/mlflow",
       --artifacts-destination, /mlflow, --host, 0.0.0.0, --port, "5000", --workers, "1",
       --allowed-hosts, "mlflow:5000,127.0.0.1:5000,localhost:5000"]
    ports: ["127.0.0.1:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:5000/health"]

  code:
    <<: *code
    build: .

  # CUDA 13, so the host needs NVIDIA's driver 580 or later, and its container toolkit.
  code-gpu:
    <<: *code
    image: decision-value:gpu
    build: {context: ., args: {TORCH_BACKEND: cu130}}
    profiles: [gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  webserver:
    <<: *app
    environment: *environment
    command: [dagster-webserver, -w, /dagster/workspace.yaml, -h, 0.0.0.0, -p, "3000"]
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      code: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:3000/server_info"]

  daemon:
    <<: *app
    environment: *environment
    command: [dagster-daemon, run, -w, /dagster/workspace.yaml]
    depends_on:
      webserver: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, dagster-daemon, liveness-check]

  # It starts once there are results.
  explorer:
    <<: *app
    environment: *environment
    volumes: ["home:/dv"]
    command: [dv, explore, --host, 0.0.0.0, --port, "8050"]
    ports: ["127.0.0.1:8050:8050"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:8050/"]

  report:
    <<: *app
    environment: *environment
    volumes: ["home:/dv:ro"]
    command: [dv, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:8000/"]

  dask-scheduler:
    <<: *app
    profiles: [dask]
    command: [dask, scheduler, --host, 0.0.0.0, --port, "8786", --no-dashboard, --dashboard-address, "127.0.0.1:8787"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:8787/health"]

  dask-worker:
    <<: *app
    profiles: [dask]
    environment: *environment
    volumes: *data
    # Left to itself, a worker of one thread takes the host's memory over its cores, which one match may need more than.
    command:
      [dask, worker, "tcp://dask-scheduler:8786", --nthreads, "1", --memory-limit, "${DV_WORKER_MEMORY:-6GB}",
       --no-dashboard, --dashboard-address, "127.0.0.1:8788"]
    deploy:
      replicas: 2
    depends_on:
      dask-scheduler: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, curl, -fsS, "http://127.0.0.1:8788/health"]

volumes:
  home:
  mlflow:
  postgres:
