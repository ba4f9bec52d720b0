test_sources = files('convert_test.cpp')
test_deps = [controller_dep, nlohmann]
