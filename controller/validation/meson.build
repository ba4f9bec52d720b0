controller_sources += files(
  'config_map.cpp',
  'field.cpp',
  'kubernetes_rules.cpp',
  'protect.cpp',
  'queue_rules.cpp',
  'validate.cpp',
  'workload_rules.cpp',
)
