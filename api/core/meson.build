api_sources += files('node.cpp', 'pod.cpp', 'pod_rules.cpp', 'storage.cpp')
