controller_sources = files('controllers.cpp', 'queue_feed.cpp')
subdir('runtime')
subdir('metrics')
subdir('writes')
subdir('jobs')
subdir('gated')
subdir('pods')
subdir('queues')
subdir('workloads')
subdir('validation')
subdir('conversion')

controller_dep = declare_dependency(
  link_with: static_library(
    'controller',
    controller_sources,
    dependencies: [config_dep, informers_dep, scheduler_dep, boost, nlohmann, openssl, prometheus, spdlog],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [informers_dep, scheduler_dep],
)
