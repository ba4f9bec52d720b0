cmd_sources = files(
  'check_cluster.cpp',
  'check_config.cpp',
  'cluster_flags.cpp',
  'completion.cpp',
  'dashboard.cpp',
  'explain.cpp',
  'inspector.cpp',
  'main.cpp',
  'queues.cpp',
  'run.cpp',
  'simulate.cpp',
  'usage.cpp',
)
