test_sources = files('described_test.cpp', 'expression_test.cpp', 'round_trip_test.cpp', 'stages_test.cpp')
test_deps = [controller_dep, nlohmann]
