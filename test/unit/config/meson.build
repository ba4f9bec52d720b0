test_sources = files(
  'load_test.cpp',
  'reload_test.cpp',
  'tls_test.cpp',
)
test_deps = [config_dep]
