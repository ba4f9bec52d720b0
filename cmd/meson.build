cmd_sources = files(
  'check_config.cpp',
  'logging.cpp',
  'main.cpp',
  'run.cpp',
  'simulate.cpp',
)
