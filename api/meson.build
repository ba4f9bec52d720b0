api_sources = files(
  'json.cpp',
  'labels.cpp',
  'meta.cpp',
  'name.cpp',
  'pod_defaults.cpp',
  'pod_resources.cpp',
  'quantity.cpp',
  'resource_rules.cpp',
  'resources.cpp',
  'spelling.cpp',
  'steering.cpp',
  'text.cpp',
  'time.cpp',
)
subdir('core')
subdir('kinds')
subdir('kueue')

api_dep = declare_dependency(
  link_with: static_library(
    'api',
    api_sources,
    dependencies: [boost, fmt, threads, simdjson, nlohmann, openssl],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [fmt, threads],
)
