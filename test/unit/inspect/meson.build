test_sources = files('cluster.cpp', 'kinds_test.cpp', 'reports_test.cpp')
test_deps = [inspect_dep, client_dep]
