test_sources = files('moulds_test.cpp', 'reader_test.cpp', 'run_test.cpp')
test_deps = [simulator_dep]
