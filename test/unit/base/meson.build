test_sources = files('page_test.cpp', 'yaml_test.cpp')
test_deps = [base_dep]
