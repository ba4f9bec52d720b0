informers_sources = files(
  'discovery.cpp',
  'informer.cpp',
  'marks.cpp',
  'reflector.cpp',
  'store.cpp',
)

informers_dep = declare_dependency(
  link_with: static_library(
    'informers',
    informers_sources,
    dependencies: [api_dep, client_dep, spdlog],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [api_dep, client_dep],
)
