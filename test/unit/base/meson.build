test_sources = files(
  'cel_library_test.cpp',
  'cel_test.cpp',
  'json_test.cpp',
  'name_test.cpp',
  'page_test.cpp',
  'quantity_test.cpp',
  'time_test.cpp',
  'yaml_test.cpp',
)
test_deps = [api_dep]
