api_sources += files(
  'conditions.cpp',
  'job.cpp',
  'pod_template.cpp',
  'queues.cpp',
  'unsupported.cpp',
  'workload.cpp',
)
