cmd_sources = files(
  'arguments.cpp',
  'check_config.cpp',
  'cluster_flags.cpp',
  'completion.cpp',
  'explain.cpp',
  'logging.cpp',
  'main.cpp',
  'queues.cpp',
  'run.cpp',
  'simulate.cpp',
)
