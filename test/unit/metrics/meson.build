test_sources = files('../admission/world.cpp', 'counters_test.cpp', 'gauges_test.cpp', 'page_test.cpp', 'scrape_guard_test.cpp')
test_deps = [controller_dep]
