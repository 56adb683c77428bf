# configuration.py fills in the placeholders and writes the result to the state folder at every start.
galaxy:
  data_dir: $state/data
  managed_config_dir: $state/data/config
  tool_data_path: $state/tool-data
  tool_config_file: $state/tool_conf.xml
  # Finishing a job can hold the write lock for longer than the 5 s that SQLite would wait.
  database_connection: sqlite:///$state/data/galaxy.sqlite?isolation_level=IMMEDIATE&timeout=300
  galaxy_infrastructure_url: $url
  log_level: INFO

  admin_users: $admin_email
  bootstrap_admin_api_key: "$bootstrap_key"
  id_secret: "$id_secret"

  # A job activates Galaxy's own environment; the resolver then puts the tool's ahead of it.
  dependency_resolvers: [$resolver]
  job_config: $job_config

  # Without Celery, every upload and every metadata step imports Galaxy anew. SQLite stands in for Redis.
  enable_celery_tasks: true
  metadata_strategy: directory_celery
  amqp_internal_connection: sqlalchemy+sqlite:///$state/data/control.sqlite?isolation_level=IMMEDIATE&timeout=300
  celery_conf:
    result_backend: db+sqlite:///$state/data/results.sqlite?isolation_level=IMMEDIATE&timeout=300
  job_handler_monitor_sleep: 0.2
  workflow_monitor_sleep: 0.2

  # At its default, each of these contacts an outside host.
  tool_data_table_config_path: $data_tables
  tool_sheds_config_file: $state/tool_sheds_conf.xml
  conda_auto_init: false
  conda_auto_install: false
  enable_mulled_containers: false
  involucro_auto_init: false
  container_resolvers: [{type: explicit}]
  biotools_use_api: false
  tool_training_recommendations: false
  gtn_database_refresh_interval: 0
  iwc_manifest_refresh_interval: 0
