test_sources = files('reader_test.cpp', 'run_test.cpp')
test_deps = [simulator_dep]
