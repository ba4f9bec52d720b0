api_sources += files('namespace_quota.cpp', 'node.cpp', 'pod.cpp', 'pod_rules.cpp', 'storage.cpp')
