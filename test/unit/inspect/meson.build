test_sources = files('cluster.cpp', 'page_test.cpp', 'reports_test.cpp')
test_deps = [inspect_dep]
