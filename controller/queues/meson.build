controller_sources += files('queue_controller.cpp')
