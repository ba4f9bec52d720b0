test_sources = files('certificate_test.cpp', 'config_keeper_test.cpp', 'http_server_test.cpp', 'reconciler_test.cpp', 'recorder_test.cpp', 'standby_test.cpp', 'webhook_test.cpp')
test_deps = [controller_dep]
