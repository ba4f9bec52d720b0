test_sources = files('load_test.cpp')
test_deps = [config_dep]
