cache_sources += files(
  'catalog.cpp',
  'context.cpp',
  'context_catalog.cpp',
  'context_line.cpp',
  'context_usage.cpp',
  'filing.cpp',
  'lanes.cpp',
  'quota_tree.cpp',
  'shape.cpp',
  'shares.cpp',
  'usage_ledger.cpp',
  'waiting_line.cpp',
)
