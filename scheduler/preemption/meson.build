scheduler_sources += files('candidates.cpp', 'classical.cpp', 'fair.cpp', 'future.cpp', 'victims.cpp')
