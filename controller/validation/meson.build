controller_sources += files(
  'field.cpp',
  'kubernetes_rules.cpp',
  'protect.cpp',
  'queue_rules.cpp',
  'validate.cpp',
  'workload_rules.cpp',
)
