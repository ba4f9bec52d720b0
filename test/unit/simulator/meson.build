test_sources = files('dump_test.cpp', 'ending_test.cpp', 'reader_test.cpp', 'run_test.cpp', 'workload_memo_test.cpp')
test_deps = [simulator_dep]
