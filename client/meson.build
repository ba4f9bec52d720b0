client_sources = files()

client_dep = declare_dependency(
  link_with: static_library(
    'client',
    client_sources,
    dependencies: [api_dep, boost, nlohmann, openssl, spdlog, yaml],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [api_dep],
)
