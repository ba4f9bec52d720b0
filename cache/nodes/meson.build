cache_sources += files('catalog.cpp', 'cluster.cpp', 'neighbours.cpp', 'prefix_index.cpp', 'rooms.cpp', 'scheduler_cache.cpp', 'tally.cpp', 'waiting_pods.cpp')
