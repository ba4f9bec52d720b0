test_sources = files(
  'compare_test.cpp',
  'devices_test.cpp',
  'dump_test.cpp',
  'headway_test.cpp',
  'reader_test.cpp',
  'replay_test.cpp',
  'simulate_test.cpp',
  'workload_memo_test.cpp',
)
test_deps = [simulator_dep]
