test_sources = files(
  'cluster_check_test.cpp',
  'inspect_fixture.cpp',
  'kinds_test.cpp',
  'reports_test.cpp',
  'survey_test.cpp',
  'usage_test.cpp',
)
test_deps = [test_support_dep, inspect_dep, client_dep]
