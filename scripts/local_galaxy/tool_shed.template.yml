# shed.py fills in the placeholders and writes the result to the Tool Shed's state folder.
tool_shed:
  tool_shed_url: $url
  database_connection: sqlite:///$state/shed.sqlite?isolation_level=IMMEDIATE
  hgweb_config_dir: $state
  file_path: $state/repositories
  new_file_path: $state
  log_level: INFO
  bootstrap_admin_api_key: "$bootstrap_key"
  id_secret: "$id_secret"
