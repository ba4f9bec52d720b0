controller_sources += files(
  'field.cpp',
  'kubernetes_rules.cpp',
  'queue_rules.cpp',
  'validate.cpp',
  'workload_rules.cpp',
)
