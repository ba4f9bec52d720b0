test_sources = files('annotations_test.cpp', 'requests_test.cpp', 'values_test.cpp')
test_deps = [api_dep]
