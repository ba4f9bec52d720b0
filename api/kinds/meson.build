api_sources += files(
  'batch_job.cpp',
  'built_in.cpp',
  'expression.cpp',
  'expression_parser.cpp',
  'job_kind.cpp',
  'job_set.cpp',
  'pod_set_site.cpp',
  'ray_pods.cpp',
)
