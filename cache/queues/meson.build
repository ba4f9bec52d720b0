cache_sources += files(
  'catalog.cpp',
  'context.cpp',
  'context_catalog.cpp',
  'filing.cpp',
  'quota_tree.cpp',
  'waiting_line.cpp',
)
