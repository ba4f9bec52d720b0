test_sources = files('detour_test.cpp', 'histories_test.cpp', 'job_test.cpp', 'refusals_test.cpp', 'stages_test.cpp', 'topology_test.cpp', 'workload_test.cpp', 'world.cpp')
test_deps = [controller_dep]
