base_sources = files(
  'json.cpp',
  'name.cpp',
  'page.cpp',
  'quantity.cpp',
  'text.cpp',
  'time.cpp',
  'yaml_builder.cpp',
  'yaml_document.cpp',
  'yaml_field.cpp',
  'yaml_stream.cpp',
)

base_dep = declare_dependency(
  link_with: static_library(
    'base',
    base_sources,
    dependencies: [boost, fmt, threads, simdjson, nlohmann, utf8proc, yaml, yaml_cpp],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [fmt, threads],
)
