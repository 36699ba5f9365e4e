telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  pools:
    default_limit: 1
    granularity: run
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
python_logs:
  managed_python_loggers: [decision_value]
  python_log_level: INFO
# The password comes from PGPASSWORD, so it is in no file and no log.
storage:
  postgres:
    postgres_url:
      env: DV_DAGSTER_DATABASE
