test_sources = files('histories_test.cpp', 'job_test.cpp', 'topology_test.cpp', 'workload_test.cpp', 'world.cpp')
test_deps = [controller_dep]
