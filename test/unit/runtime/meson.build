test_sources = files('reconciler_test.cpp', 'recorder_test.cpp', 'webhook_test.cpp')
test_deps = [controller_dep]
