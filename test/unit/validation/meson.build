test_sources = files('validate_test.cpp')
test_deps = [controller_dep]
