base_sources = files(
  'json.cpp',
  'lenient_json.cpp',
  'name.cpp',
  'quantity.cpp',
  'spelling.cpp',
  'text.cpp',
  'time.cpp',
)

base_dep = declare_dependency(
  link_with: static_library(
    'base',
    base_sources,
    dependencies: [boost, fmt, threads, simdjson, nlohmann],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [fmt, threads],
)
