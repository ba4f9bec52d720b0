test_sources = files(
  'devices_test.cpp',
  'dump_test.cpp',
  'headway_test.cpp',
  'reader_test.cpp',
  'simulate_test.cpp',
  'workload_memo_test.cpp',
)
test_deps = [simulator_dep]
