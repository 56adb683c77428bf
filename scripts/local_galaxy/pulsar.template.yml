# pulsar.py fills in the placeholders and writes the result to Pulsar's state folder.
staging_directory: $state/staging
persistence_directory: $state/persisted
tool_dependency_dir: $state/dependencies
private_token: "$token"
managers:
  _default_: {type: queued_python, num_concurrent_jobs: 2}
dependency_resolution:
  resolvers: [$resolver]
conda_auto_init: false
conda_auto_install: false
