cache_sources = files('hold_timer.cpp')
subdir('nodes')
subdir('queues')

cache_dep = declare_dependency(
  link_with: static_library(
    'cache',
    cache_sources,
    dependencies: [api_dep],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [api_dep],
)
