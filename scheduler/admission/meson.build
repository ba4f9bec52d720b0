scheduler_sources += files(
  'admitter.cpp',
  'assign.cpp',
  'blocked_heads.cpp',
  'claims.cpp',
  'flavors.cpp',
  'head_order.cpp',
  'planned_pods.cpp',
  'suitability.cpp',
)
