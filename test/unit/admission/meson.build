test_sources = files()
test_deps = [api_dep]
