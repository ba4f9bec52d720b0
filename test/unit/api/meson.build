test_sources = files('requests_test.cpp', 'values_test.cpp')
test_deps = [api_dep]
