cmd_sources = files('logging.cpp', 'main.cpp', 'run.cpp')
