test_sources = files(
  'counting_test.cpp',
  'group_test.cpp',
  'histories_test.cpp',
  'pod_sets_test.cpp',
  'webhooks_test.cpp',
  'world.cpp',
)
test_deps = [controller_dep, nlohmann]
