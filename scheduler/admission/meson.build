scheduler_sources += files('admitter.cpp', 'flavors.cpp', 'planned_pods.cpp')
