api_sources += files(
  'annotations.cpp',
  'conditions.cpp',
  'gated_pod.cpp',
  'job.cpp',
  'pod_parent.cpp',
  'pod_template.cpp',
  'queues.cpp',
  'topology.cpp',
  'unsupported.cpp',
  'workload.cpp',
)
