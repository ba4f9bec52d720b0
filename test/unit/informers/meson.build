test_sources = files(
  'informer_test.cpp',
)
test_deps = [informers_dep]
