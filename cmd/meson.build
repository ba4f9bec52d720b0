cmd_sources = files(
  'check_cluster.cpp',
  'check_config.cpp',
  'cluster_flags.cpp',
  'completion.cpp',
  'explain.cpp',
  'main.cpp',
  'queues.cpp',
  'run.cpp',
  'simulate.cpp',
)
