client_sources = files(
  'access.cpp',
  'api_client.cpp',
  'api_server.cpp',
  'asio_loop.cpp',
  'connection.cpp',
  'credentials.cpp',
  'election.cpp',
  'exec_plugin.cpp',
  'fence.cpp',
  'https_transport.cpp',
  'kubeconfig.cpp',
  'proxy.cpp',
  'reader.cpp',
  'secrets.cpp',
  'tls.cpp',
)

client_dep = declare_dependency(
  link_with: static_library(
    'client',
    client_sources,
    dependencies: [api_dep, boost, nlohmann, openssl, spdlog],
    kwargs: from_root,
  ),
  include_directories: root,
  dependencies: [api_dep],
)
