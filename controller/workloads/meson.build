controller_sources += files('workload_calls.cpp', 'workload_controller.cpp')
