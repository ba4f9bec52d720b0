config_sources = files(
  'custom_kinds.cpp',
  'device_class_mappings.cpp',
  'feature_gates.cpp',
  'integrations.cpp',
  'load.cpp',
  'reload.cpp',
  'selector.cpp',
  'serving.cpp',
  'tls.cpp',
  'unsupported.cpp',
)

config_dep = declare_dependency(
  link_with: static_library(
    'config',
    config_sources,
    dependencies: [api_dep],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [api_dep],
)
