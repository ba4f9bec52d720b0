scheduler_sources = files('rehearsal.cpp', 'replica.cpp', 'room_check.cpp')
subdir('admission')
subdir('lifecycle')
subdir('placement')
subdir('preemption')

scheduler_dep = declare_dependency(
  link_with: static_library(
    'scheduler',
    scheduler_sources,
    dependencies: [cache_dep, config_dep],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [cache_dep, config_dep],
)
