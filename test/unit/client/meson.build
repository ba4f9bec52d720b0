test_sources = files(
  'api_client_test.cpp',
  'credentials_test.cpp',
  'election_test.cpp',
  'informer_test.cpp',
  'loop_test.cpp',
  'transport_test.cpp',
)
# The controller's certificates serve as the test server's.
test_deps = [controller_dep, nlohmann, openssl]
