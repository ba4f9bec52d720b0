test_sources = files(
  'api_client_test.cpp',
  'asio_loop_test.cpp',
  'credentials_test.cpp',
  'election_test.cpp',
  'https_transport_test.cpp',
  'proxy_test.cpp',
)
# The controller's certificates serve as the test server's.
test_deps = [controller_dep, nlohmann, openssl]
