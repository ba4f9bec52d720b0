cache_sources += files(
  'catalog.cpp',
  'census.cpp',
  'cluster.cpp',
  'domain_tree.cpp',
  'journal.cpp',
  'neighbours.cpp',
  'pod_causes.cpp',
  'prefix_index.cpp',
  'rooms.cpp',
  'scheduler_cache.cpp',
  'tally.cpp',
  'waiting_pods.cpp',
)
